#include "capture/recorder_client.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/file_server.h"
#include "base/helper.h"
#include "base/message.h"
#include "base/units.h"
#include "capture/launch/hydra.h"
#include "capture/recorder.h"
#include "capture/relay.h"
#include "capture/spool_message.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* These deadlines count from the job's end. */
#define RECORDER_SEAL_SECONDS 1.5
#define FINISHER_SEAL_SECONDS 2.2
#define LAST_MESSAGE_SECONDS 2.7
#define GONE_SECONDS 2.85
/* The launcher must learn of a rank's failure at once. This is for a recorder that is far slower than usual. */
#define FAILED_RANK_SECONDS 0.25
#define SIGNAL_LOOK_SECONDS 0.05
#define LONGEST_SILENCE_SECONDS (10 * RECORDER_REPEAT_SECONDS)

static void start_helper(struct recorder_client *client, const struct plan *plan, struct job *job,
                         enum recorder_task task)
{
    *client = (struct recorder_client){.folder = plan->folder, .print_deadline = client->print_deadline};
    client->pid = helper_fork(&client->socket);
    if (client->pid == 0) {
        job_add_outsider(job, getpid());
        recorder_main(plan, job, client->socket, task);
    }
    job_add_outsider(job, client->pid);
}

void recorder_client_start(struct recorder_client *client, const struct plan *plan, struct job *job)
{
    *client = (struct recorder_client){.folder = plan->folder, .socket = plan->joined, .ready = true};
    client->refuses_relay = !plan->joined_own_launcher;
    if (plan->joined >= 0)
        return;
    start_helper(client, plan, job, RECORDER_RECORD);
    job->recorder = client->pid;
    if (plan->listener >= 0)
        close(plan->listener);
}

struct pollfd recorder_client_descriptor(const struct recorder_client *client)
{
    return (struct pollfd){.fd = client->socket, .events = (short)(client->is_behind ? POLLIN | POLLOUT : POLLIN)};
}

static void hang_up(struct recorder_client *client)
{
    if (client->socket >= 0)
        close(client->socket);
    client->socket = -1;
}

/* A full pipe that nobody reads must not hold up the exit. What does not fit by the deadline is dropped. */
static void print_by(double deadline, const char *text, size_t size)
{
    struct pollfd descriptor = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (clock_poll(&descriptor, 1, deadline) > 0)
        file_write_all(STDERR_FILENO, text, size);
}

static void take_file(struct run_folder *folder, int file, bool is_finished_round)
{
    bool keeps = is_finished_round && folder->path;
    int unwanted = keeps ? folder->fd : file;
    if (keeps)
        folder->fd = file;
    if (unwanted >= 0)
        close(unwanted);
}

void recorder_client_work(struct recorder_client *client, const struct job *job)
{
    if (client->socket >= 0 && client->is_behind &&
        send(client->socket, job, sizeof(*job), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
        client->is_behind = false;
    while (client->socket >= 0) {
        char message[RECORDER_MESSAGE_SIZE];
        int file;
        ssize_t size = message_receive(client->socket, message, sizeof(message), &file, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        /* A recorder that left with our messages unread gives one error first, and then what it had sent. */
        if (size < 0 && errno == ECONNRESET)
            continue;
        if (size <= 0) {
            hang_up(client);
            return;
        }
        if (file >= 0 && message[0] == RECORDER_RELAY && !client->refuses_relay)
            relay_serve(file, job);
        else if (file >= 0)
            take_file(client->folder, file, message[0] == RECORDER_FILE);
        if (message[0] == RECORDER_TEXT)
            print_by(client->print_deadline, message + 1, (size_t)size - 1);
        if (message[0] == RECORDER_MOVED)
            snprintf(client->folder->new_destination, PATH_MAX, "%.*s", (int)size - 1, message + 1);
        if (message[0] == RECORDER_SPOOLED && client->folder->path)
            spool_message_take(message, (size_t)size, client->folder);
        client->ready |= message[0] == RECORDER_READY || message[0] == RECORDER_SPOOLED;
        client->sealed |= message[0] == RECORDER_SEALED;
        client->reporting |= message[0] == RECORDER_REPORTING;
        client->is_last_round |= message[0] == RECORDER_LAST_ROUND;
        client->asks_to_stop |= message[0] == RECORDER_STOP;
        client->last_message_time = clock_monotonic();
        client->done |= message[0] == RECORDER_DONE;
    }
}

static void wait_for(struct recorder_client *client, const struct job *job, const bool *event, double deadline)
{
    for (recorder_client_work(client, job); client->socket >= 0 && !*event && clock_monotonic() < deadline;
         recorder_client_work(client, job)) {
        struct pollfd descriptor = recorder_client_descriptor(client);
        clock_poll(&descriptor, 1, deadline);
    }
}

void recorder_client_wait_until_ready(struct recorder_client *client, const struct job *job, double deadline)
{
    wait_for(client, job, &client->ready, deadline);
}

/*
 * A recorder that the supervisor has already reaped is no longer listed as an outsider, and its pid may be another
 * process's.
 */
static void stop_recorder(struct recorder_client *client, const struct job *job)
{
    hang_up(client);
    if (client->pid > 0 && job_is_outsider(job, client->pid))
        kill(client->pid, SIGKILL);
}

/* The recorder's own children come to us when it is killed. */
static void reap_helpers(const pid_t *helpers, size_t count, const struct job *job, double deadline)
{
    for (size_t i = 0; i < count; i++)
        if (helpers[i] > 0 && job_is_outsider(job, helpers[i]))
            helper_reap(helpers[i], deadline, NULL);
    while (job->recorder > 0 && helper_reap(-job->recorder, deadline, NULL))
        ;
}

static void print_totals(const struct recorder_client *client, const struct plan *plan, const struct job *job)
{
    char text[RECORDER_MESSAGE_SIZE], totals[160] = "";
    if (job->kind == JOB_LAUNCHED && plan->launch.launcher == LAUNCHER_NONE)
        snprintf(totals, sizeof(totals), "jobmeter: the job ended with status %d after %s, and used %s of CPU time\n",
                 job_exit_code(job), format_duration(job->ended - job->started).text,
                 format_duration(job->reaped.of[USAGE_CPU]).text);
    const char *fate = !client->sealed || client->socket < 0            ? "could not be made"
                       : plan->folder->is_spooled && !client->reporting ? "waits for the file server"
                                                                        : "would hold up the exit";
    snprintf(text, sizeof(text), "%sjobmeter: the report %s. To see it, run: jobmeter report %s\n", totals, fate,
             plan->folder->path ? plan->folder->destination : "");
    print_by(client->print_deadline, text, strlen(text));
}

static void conclude_alone(struct recorder_client *client, const struct plan *plan, struct job *job, double start)
{
    static const struct {
        enum recorder_task task;
        double seconds;
    } fallbacks[] = {{RECORDER_FINISH, FINISHER_SEAL_SECONDS}, {RECORDER_FINISH_IN_MEMORY, LAST_MESSAGE_SECONDS}};
    pid_t helpers[1 + COUNT_OF(fallbacks)] = {client->pid};
    if (job->stage == JOB_ENDED) {
        wait_for(client, job, &client->sealed, start + RECORDER_SEAL_SECONDS);
        job->recorder_hung = !client->sealed && client->socket >= 0;
        for (size_t i = 0; i < COUNT_OF(fallbacks) && !client->sealed; i++) {
            stop_recorder(client, job);
            start_helper(client, plan, job, fallbacks[i].task);
            helpers[i + 1] = client->pid;
            wait_for(client, job, &client->sealed, start + fallbacks[i].seconds);
        }
        client->print_deadline += plan->extra_report_seconds;
        wait_for(client, job, &client->done, client->print_deadline);
        if (!client->done)
            print_totals(client, plan, job);
        /* The recorder stays behind, to complete the run once the server answers. */
        if (client->sealed && plan->folder->is_spooled && (!client->done || file_server_is_silent()))
            return;
    }
    stop_recorder(client, job);
    reap_helpers(helpers, COUNT_OF(helpers), job, fmax(start, clock_monotonic() - LAST_MESSAGE_SECONDS) + GONE_SECONDS);
}

static bool is_asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGQUIT);
}

static void wait_for_the_next_round(struct recorder_client *client, struct job *job)
{
    while (client->socket >= 0 && !client->done && !client->reporting && !job->was_asked_to_end &&
           clock_monotonic() < client->last_message_time + LONGEST_SILENCE_SECONDS) {
        client->print_deadline = clock_monotonic() + LAST_MESSAGE_SECONDS;
        wait_for(client, job, &client->done, clock_monotonic() + SIGNAL_LOOK_SECONDS);
        job->was_asked_to_end = is_asked_to_end();
    }
}

/* The recorder is left to go on: it may serve other ranks, or finish a report that takes long. */
static void conclude_in_launch(struct recorder_client *client, const struct plan *plan, struct job *job, double start)
{
    bool has_failed = job_exit_code(job) != 0;
    /* After a hang all ranks end together, and the launcher must not kill the others before their ends are recorded. */
    double longest_wait = has_failed && !job->stopped_for_hang ? FAILED_RANK_SECONDS : LAST_MESSAGE_SECONDS;
    wait_for(client, job, &client->sealed, start + fmin(longest_wait, RECORDER_SEAL_SECONDS));
    job->recorder_hung = !client->sealed && client->socket >= 0;
    if (!client->sealed && !(has_failed && job->recorder_hung) && plan->folder->path) {
        if (plan->launch.local_size == 1)
            stop_recorder(client, job);
        hang_up(client);
        start_helper(client, plan, job, RECORDER_FINISH);
        wait_for(client, job, &client->sealed, start + longest_wait);
    }
    if (client->sealed && plan->has_more_rounds && !has_failed && !job->was_asked_to_end)
        wait_for_the_next_round(client, job);
    wait_for(client, job, &client->reporting, start + longest_wait);
    /* With all other ranks over, nothing is held up but the launcher's own end. */
    if (client->reporting) {
        client->print_deadline = fmin(client->print_deadline + plan->extra_report_seconds, hydra_exit_deadline(job));
        wait_for(client, job, &client->done, client->print_deadline);
    }
    if (!client->done && (client->reporting || (job->rank == 0 && (!has_failed || plan->folder->is_spooled))))
        print_totals(client, plan, job);
}

void recorder_client_conclude(struct recorder_client *client, const struct plan *plan, struct job *job)
{
    double start = clock_monotonic();
    client->is_behind = true;
    client->print_deadline = start + LAST_MESSAGE_SECONDS;
    if (plan->launch.launcher == LAUNCHER_NONE)
        conclude_alone(client, plan, job, start);
    else if (job->stage == JOB_ENDED)
        conclude_in_launch(client, plan, job, start);
    job->is_last_round |= client->is_last_round;
    if (plan->folder->is_spooled && job->stage == JOB_ENDED && !client->done)
        file_server_set_silent(true);
    hang_up(client);
}
