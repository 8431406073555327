#include "sensors/probe.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/text.h"
#include "model/records_json.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define HANG_SECONDS 5.0
#define REAP_SECONDS 0.1
#define VALUES_A_MESSAGE 256

struct request {
    enum moment moment;
    struct job job;
    struct rank_root roots[MAX_LOCAL_RANKS]; /* Only those in use are sent. */
};

enum message_kind {
    MESSAGE_SERIES, /* `number` is a metric, and `text` its entity. */
    MESSAGE_RECORD,
    MESSAGE_VALUES, /* `number` says how many values there are. */
    MESSAGE_OPENED,
    MESSAGE_UNAVAILABLE,
    MESSAGE_ANSWERED,
};

struct sent_value {
    size_t series;
    double value;
};

struct message {
    enum message_kind kind;
    int number;
    double time;
    union {
        char text[VALUES_A_MESSAGE * sizeof(struct sent_value)];
        struct sent_value values[VALUES_A_MESSAGE];
    };
};

static void send_message(int socket, const struct message *message, size_t size)
{
    if (send(socket, message, offsetof(struct message, text) + size, MSG_NOSIGNAL) < 0)
        _exit(0);
}

static void send_text(int socket, enum message_kind kind, int number, const char *text)
{
    struct message message = {.kind = kind, .number = number};
    text_copy(message.text, sizeof(message.text), text);
    send_message(socket, &message, strlen(message.text) + 1);
}

static void send_readings(int socket, struct sensing *sensing, size_t *announced, enum message_kind last)
{
    struct readings *readings = sensing->readings;
    for (; *announced < readings->series.count; ++*announced)
        send_text(socket, MESSAGE_SERIES, (int)readings->series.items[*announced].metric,
                  readings->series.items[*announced].entity);
    struct buffer lines = {0};
    records_append_lines(&lines, &readings->records);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n")) && *line;)
        send_text(socket, MESSAGE_RECORD, 0, line);
    buffer_free(&lines);
    struct message message = {.kind = MESSAGE_VALUES, .time = sensing->now};
    for (size_t i = 0; i < readings->series.count; i++) {
        if (readings->series.items[i].fresh)
            message.values[message.number++] = (struct sent_value){i, readings->series.items[i].value};
        if (message.number == VALUES_A_MESSAGE) {
            send_message(socket, &message, sizeof(message.values));
            message.number = 0;
        }
    }
    message.kind = last;
    send_message(socket, &message, (size_t)message.number * sizeof(struct sent_value));
    readings_settle(readings);
}

/* What the sensor reads meanwhile goes out with the next answer. */
static void poll_until_asked(const struct sensor *sensor, void *state, struct sensing *sensing, int socket)
{
    struct pollfd request = {.fd = socket, .events = POLLIN};
    for (double due = 0; sensor->poll_between_samples && clock_poll(&request, 1, due) <= 0;) {
        sensing->now = clock_monotonic();
        due = sensor->poll_between_samples(state, sensing);
    }
}

static _Noreturn void serve(const struct sensor *sensor, struct sensing sensing, int socket)
{
    struct readings readings = {0};
    static struct request request;
    struct error err = {0};
    size_t announced = 0;
    sensing.readings = &readings;
    request.moment = MOMENT_BASELINE;
    request.job = *sensing.job;
    sensing.job = &request.job;
    sensing.ranks = NULL;

    void *state = sensor->open(&sensing, &err);
    if (!state)
        sensor_report_unavailable(&sensing, sensor, &err);
    send_readings(socket, &sensing, &announced, state ? MESSAGE_OPENED : MESSAGE_UNAVAILABLE);
    while (state) {
        sensing.moment = request.moment;
        sensing.now = clock_monotonic();
        sensor->read(state, &sensing);
        send_readings(socket, &sensing, &announced, MESSAGE_ANSWERED);
        poll_until_asked(sensor, state, &sensing, socket);
        ssize_t size = recv(socket, &request, sizeof(request), 0) - (ssize_t)offsetof(struct request, roots);
        if (size < 0) {
            sensor->close(state);
            break;
        }
        sensing.rank_count = (size_t)size / sizeof(*request.roots);
        sensing.roots = sensing.rank_count ? request.roots : NULL;
    }
    _exit(0);
}

void probe_start(struct probe *probe, const struct sensor *sensor, struct sensing *sensing)
{
    *probe = (struct probe){.sensor = sensor, .socket = -1, .asked_at = NAN};
    struct error err = {0};
    if (sensor->detect && !sensor->detect(sensing, &err)) {
        sensor_report_unavailable(sensing, sensor, &err);
        return;
    }
    pid_t parent = getpid();
    probe->pid = helper_fork(&probe->socket);
    if (probe->pid == 0) {
        helper_die_with_parent(parent);
        helper_rename("jobmeter-probe", NULL);
        helper_drop_descriptors(&probe->socket, 1);
        /* A driver's crash must not leave a core file among the user's work. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        serve(sensor, *sensing, probe->socket);
    }
    if (probe->pid < 0) {
        error_from_errno(&err, "cannot start a process for this sensor");
        sensor_report_unavailable(sensing, sensor, &err);
    } else {
        probe->asked_at = sensing->now;
    }
}

bool probe_is_busy(const struct probe *probe)
{
    return !isnan(probe->asked_at);
}

static void report_hang(struct probe *probe, struct sensing *sensing)
{
    /* The record's time is when the readings stopped. */
    struct sensing then = *sensing;
    then.now = probe->asked_at;
    if (!probe->reported_hang)
        sensor_report_trouble(&then, probe->sensor->name, "", QUALITY_PARTIAL, "the %s driver stopped answering%s",
                              probe->sensor->name, probe->opened ? "" : " while it started");
    probe->reported_hang = true;
}

static bool send_request(int socket, const struct sensing *sensing)
{
    static struct request request;
    size_t size = sensing->rank_count * sizeof(*request.roots);
    request.moment = sensing->moment;
    request.job = *sensing->job;
    if (size)
        memcpy(request.roots, sensing->roots, size);
    return send(socket, &request, offsetof(struct request, roots) + size, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void probe_ask(struct probe *probe, struct sensing *sensing)
{
    if (probe->socket < 0 && probe->pid > 0 && waitpid(probe->pid, NULL, WNOHANG) != 0)
        probe->pid = 0;
    if (probe_is_busy(probe)) {
        if (probe->opened && sensing->now - probe->asked_at > HANG_SECONDS)
            report_hang(probe, sensing);
    } else if (probe->socket >= 0 && send_request(probe->socket, sensing)) {
        probe->asked_at = sensing->now;
    }
}

static void hang_up(struct probe *probe)
{
    if (probe->socket >= 0)
        close(probe->socket);
    probe->socket = -1;
    probe->asked_at = NAN;
}

static void report_crash(struct probe *probe, struct sensing *sensing)
{
    int status = 0;
    hang_up(probe);
    if (helper_reap(probe->pid, clock_monotonic() + REAP_SECONDS, &status))
        probe->pid = 0;
    sensor_report_trouble(sensing, probe->sensor->name, "", QUALITY_PARTIAL,
                          "the process that calls the %s driver died (%s)", probe->sensor->name,
                          WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

/* A driver can overwrite the other process's memory before it crashes, so nothing from there is used unchecked. */
static void take_message(struct probe *probe, struct readings *readings, struct message *message)
{
    if (message->kind == MESSAGE_SERIES || message->kind == MESSAGE_RECORD)
        message->text[sizeof(message->text) - 1] = '\0';
    if (message->kind == MESSAGE_RECORD) {
        records_take_text(&readings->records, message->text, strlen(message->text));
    } else if (message->kind == MESSAGE_SERIES) {
        bool known = message->number >= 0 && message->number < METRIC_COUNT;
        *ARRAY_PUSH(probe->series) =
            known ? readings_series(readings, (enum metric_id)message->number, message->text) : -1;
    } else {
        for (int i = 0; i < message->number && i < VALUES_A_MESSAGE; i++)
            if (message->values[i].series < probe->series.count)
                readings_set(readings, probe->series.items[message->values[i].series], message->values[i].value);
    }
}

double probe_collect(struct probe *probe, struct sensing *sensing)
{
    struct message message;
    while (probe->socket >= 0) {
        ssize_t size = recv(probe->socket, &message, sizeof(message), MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (size < (ssize_t)offsetof(struct message, text)) {
            report_crash(probe, sensing);
            break;
        }
        take_message(probe, sensing->readings, &message);
        probe->opened |= message.kind == MESSAGE_OPENED;
        if (message.kind == MESSAGE_UNAVAILABLE)
            hang_up(probe);
        if (message.kind == MESSAGE_ANSWERED) {
            probe->asked_at = NAN;
            return message.time;
        }
    }
    return NAN;
}

double probe_stop(struct probe *probe, struct sensing *sensing)
{
    int64_t nanoseconds = 0;
    if (probe_is_busy(probe))
        report_hang(probe, sensing);
    hang_up(probe);
    if (probe->pid > 0) {
        process_cpu_nanoseconds(probe->pid, &nanoseconds);
        kill(probe->pid, SIGKILL);
        helper_reap(probe->pid, clock_monotonic() + REAP_SECONDS, NULL);
    }
    free(probe->series.items);
    return (double)nanoseconds * 1e-9;
}
