#include "capture/hang_watch.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/message.h"
#include "base/text.h"
#include "capture/profiler/client.h"
#include "model/records_json.h"
#include "store/markers.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A profile's dictionary starts afresh within an hour, and a slice cannot be read without that start. */
#define DICTIONARY_SECONDS 3700.0
#define RETRY_SECONDS 30.0
#define REAP_SECONDS 0.05
#define MAX_ANSWER_BYTES (160 << 10)

/* The text follows this, and then the records, a line each. */
struct answer_head {
    double pause_seconds, cpu_seconds;
    size_t text_size;
    bool stops;
};

bool hang_watch_stops_job(const struct settings *settings)
{
    return text_equal(settings_text(settings, SETTING_ON_HANG), "stop");
}

void hang_watch_open(struct hang_watch *watch, const struct plan *plan, const struct rank_table *rank_table)
{
    double after = settings_number(plan->settings, SETTING_HANG_AFTER);
    bool is_on = plan->check_for_hang && after > 0 && rank_table->all.kind != JOB_MACHINE &&
                 profiler_depth(plan->settings) != PROFILE_OFF;
    *watch = (struct hang_watch){plan, rank_table, is_on ? after : INFINITY, .socket = -1};
}

static _Noreturn void check(const struct hang_watch *watch)
{
    const struct plan *plan = watch->plan;
    static const struct hang_record none;
    size_t count = watch->hangs.of.hang.count;
    const struct hang_record *last = count ? &watch->hangs.of.hang.items[count - 1] : &none;
    struct hang_answer answer = {RETRY_SECONDS};
    struct buffer lines = {0};
    helper_drop_descriptors((int[]){watch->socket, plan->folder->fd}, 2);
    helper_rename("jobmeter-hang", NULL);
    plan->check_for_hang(plan,
                         &(struct hang_question){xformat("/proc/self/fd/%d", plan->folder->fd), watch->earlier.size,
                                                 &watch->rank_table->all, watch->rank_table->count,
                                                 last->went_on ? &none : last, count, watch->last_check},
                         &answer);
    records_append_lines(&lines, &answer.records);
    struct answer_head head = {answer.pause_seconds, clock_own_cpu(), answer.text.size, answer.stops};
    bool fits = sizeof(head) + head.text_size + lines.size <= MAX_ANSWER_BYTES;
    struct iovec parts[] = {{&head, sizeof(head)}, {answer.text.data, head.text_size}, {lines.data, lines.size}};
    message_send(watch->socket, parts, COUNT_OF(parts) - !fits, -1, 0);
    _exit(0);
}

/* A check reads only the recording's last hours, so its cost does not grow with the run. */
static void note_position(struct hang_watch *watch, double age)
{
    struct stat status;
    double needed = DICTIONARY_SECONDS + 2 * settings_number(watch->plan->settings, SETTING_HANG_AFTER);
    if (age - watch->later.time < needed || fstat(watch->plan->folder->fd, &status) < 0)
        return;
    watch->earlier = watch->later;
    watch->later = (struct file_position){age, status.st_size};
}

static void end_check(struct hang_watch *watch)
{
    if (watch->socket >= 0)
        close(watch->socket);
    watch->socket = -1;
    if (watch->pid <= 0)
        return;
    kill(watch->pid, SIGKILL);
    if (helper_reap(watch->pid, clock_monotonic() + REAP_SECONDS, NULL))
        watch->pid = 0;
}

double hang_watch_work(struct hang_watch *watch)
{
    const struct job *all = &watch->rank_table->all;
    if (all->stage != JOB_RUNNING || watch->socket >= 0 || isinf(watch->due))
        return INFINITY;
    double age = clock_monotonic() - all->started;
    if (age < watch->due)
        return all->started + watch->due;
    watch->due = age + RETRY_SECONDS;
    note_position(watch, age);
    end_check(watch);
    pid_t recorder = getpid();
    if (watch->pid <= 0 && (watch->pid = helper_fork(&watch->socket)) == 0) {
        helper_die_with_parent(recorder);
        check(watch);
    }
    watch->last_check = age;
    return watch->socket >= 0 ? INFINITY : all->started + watch->due;
}

struct pollfd hang_watch_descriptor(const struct hang_watch *watch)
{
    return (struct pollfd){.fd = watch->socket, .events = POLLIN};
}

static void tell_ranks(const struct hang_watch *watch, const char *text, bool stops)
{
    const struct rank_table *rank_table = watch->rank_table;
    for (size_t slot = 0; slot < rank_table->count; slot++) {
        if (rank_table->ranks[slot].stage != JOB_RUNNING || rank_table->peers[slot].socket < 0)
            continue;
        rank_table_send_text(rank_table, slot, RECORDER_TEXT, text);
        text = "";
        if (stops)
            rank_table_send(rank_table, slot, RECORDER_STOP);
    }
}

bool hang_watch_collect(struct hang_watch *watch, struct records *records)
{
    struct answer_head head;
    char *message = xcalloc(MAX_ANSWER_BYTES + 1, 1);
    int unwanted;
    ssize_t size = message_receive(watch->socket, message, MAX_ANSWER_BYTES, &unwanted, 0);
    memcpy(&head, message, sizeof(head));
    bool is_whole = size >= (ssize_t)sizeof(head) && head.text_size <= (size_t)size - sizeof(head), has_records = false;
    if (is_whole) {
        char *text = message + sizeof(head);
        for (const char *line = text + head.text_size, *end; (end = strchr(line, '\n')); line = end + 1) {
            records_take_text(records, line, (size_t)(end - line));
            records_take_text(&watch->hangs, line, (size_t)(end - line));
            has_records = true;
        }
        text[head.text_size] = '\0';
        tell_ranks(watch, text, head.stops);
        watch->due = head.stops ? INFINITY : clock_monotonic() - watch->rank_table->all.started + head.pause_seconds;
        watch->cpu_seconds += head.cpu_seconds;
    }
    free(message);
    end_check(watch);
    return has_records;
}

double hang_watch_close(struct hang_watch *watch)
{
    end_check(watch);
    /* The other nodes would take a stall that is left behind for that of a recorder that has died, and never judge. */
    if (watch->last_check > 0 && watch->plan->folder->markers) {
        char *stall = markers_stall_path(watch->plan->folder, watch->plan->round, watch->rank_table->all.rank,
                                         watch->rank_table->count);
        unlink(stall);
        free(stall);
    }
    records_free(&watch->hangs);
    return watch->cpu_seconds;
}
