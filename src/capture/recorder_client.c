#include "capture/recorder_client.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/file_server.h"
#include "base/helper.h"
#include "base/units.h"
#include "capture/launch/hydra.h"
#include "capture/recorder.h"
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
#define LAST_WORD_SECONDS 2.7
#define GONE_SECONDS 2.85
/* The launcher must learn of a rank's failure at once. This is for a recorder that is far slower than usual. */
#define FAILED_RANK_SECONDS 0.25
#define SIGNAL_LOOK_SECONDS 0.05
#define LONGEST_SILENCE_SECONDS (10 * RECORDER_REPEAT_SECONDS)

static void start_helper(struct link *link, const struct plan *plan, struct job *job, enum recorder_task task)
{
    *link = (struct link){.folder = plan->folder, .print_deadline = link->print_deadline};
    link->pid = helper_fork(&link->socket);
    if (link->pid == 0) {
        job_add_outsider(job, getpid());
        recorder_main(plan, job, link->socket, task);
    }
    job_add_outsider(job, link->pid);
}

void recorder_client_start(struct link *link, const struct plan *plan, struct job *job)
{
    *link = (struct link){.folder = plan->folder, .socket = plan->joined, .ready = true};
    if (plan->joined >= 0)
        return;
    start_helper(link, plan, job, RECORDER_RECORD);
    job->recorder = link->pid;
    if (plan->listener >= 0)
        close(plan->listener);
}

struct pollfd recorder_client_descriptor(const struct link *link)
{
    return (struct pollfd){.fd = link->socket, .events = (short)(link->is_behind ? POLLIN | POLLOUT : POLLIN)};
}

static void hang_up(struct link *link)
{
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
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

void recorder_client_work(struct link *link, const struct job *job)
{
    if (link->socket >= 0 && link->is_behind && send(link->socket, job, sizeof(*job), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
        link->is_behind = false;
    while (link->socket >= 0) {
        char message[RECORDER_MESSAGE_SIZE];
        int file;
        ssize_t size = spool_message_receive(link->socket, message, sizeof(message), &file);
        if (size < 0 && errno == EAGAIN)
            return;
        /* A recorder that left with our messages unread gives one error first, and then what it had sent. */
        if (size < 0 && errno == ECONNRESET)
            continue;
        if (size <= 0) {
            hang_up(link);
            return;
        }
        if (file >= 0)
            take_file(link->folder, file, message[0] == RECORDER_FILE);
        if (message[0] == RECORDER_TEXT)
            print_by(link->print_deadline, message + 1, (size_t)size - 1);
        if (message[0] == RECORDER_MOVED)
            snprintf(link->folder->new_destination, PATH_MAX, "%.*s", (int)size - 1, message + 1);
        if (message[0] == RECORDER_SPOOLED && link->folder->path)
            spool_message_take(message, (size_t)size, link->folder);
        link->ready |= message[0] == RECORDER_READY || message[0] == RECORDER_SPOOLED;
        link->sealed |= message[0] == RECORDER_SEALED;
        link->reporting |= message[0] == RECORDER_REPORTING;
        link->is_last_round |= message[0] == RECORDER_LAST_ROUND;
        link->last_word_time = clock_monotonic();
        link->done |= message[0] == RECORDER_DONE;
    }
}

static void wait_for(struct link *link, const struct job *job, const bool *event, double deadline)
{
    for (recorder_client_work(link, job); link->socket >= 0 && !*event && clock_monotonic() < deadline;
         recorder_client_work(link, job)) {
        struct pollfd descriptor = recorder_client_descriptor(link);
        clock_poll(&descriptor, 1, deadline);
    }
}

void recorder_client_wait_until_ready(struct link *link, const struct job *job, double deadline)
{
    wait_for(link, job, &link->ready, deadline);
}

/*
 * A recorder that the supervisor has already reaped is no longer listed as an outsider, and its pid may be another
 * process's.
 */
static void dismiss(struct link *link, const struct job *job)
{
    hang_up(link);
    if (link->pid > 0 && job_is_outsider(job, link->pid))
        kill(link->pid, SIGKILL);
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

static void print_totals(const struct link *link, const struct plan *plan, const struct job *job)
{
    char text[RECORDER_MESSAGE_SIZE], totals[160] = "";
    if (job->kind == JOB_LAUNCHED && plan->team.launcher == LAUNCHER_NONE)
        snprintf(totals, sizeof(totals), "jobmeter: the job ended with status %d after %s, and used %s of CPU time\n",
                 job_exit_code(job), format_duration(job->ended - job->started).text,
                 format_duration(job->reaped.of[USAGE_CPU]).text);
    const char *fate = !link->sealed || link->socket < 0              ? "could not be made"
                       : plan->folder->is_spooled && !link->reporting ? "waits for the file server"
                                                                      : "would hold up the exit";
    snprintf(text, sizeof(text), "%sjobmeter: the report %s. To see it, run: jobmeter report %s\n", totals, fate,
             plan->folder->path ? plan->folder->destination : "");
    print_by(link->print_deadline, text, strlen(text));
}

static void conclude_alone(struct link *link, const struct plan *plan, struct job *job, double start)
{
    static const struct {
        enum recorder_task task;
        double seconds;
    } fallbacks[] = {{RECORDER_FINISH, FINISHER_SEAL_SECONDS}, {RECORDER_FINISH_IN_MEMORY, LAST_WORD_SECONDS}};
    pid_t helpers[1 + COUNT_OF(fallbacks)] = {link->pid};
    if (job->stage == JOB_ENDED) {
        wait_for(link, job, &link->sealed, start + RECORDER_SEAL_SECONDS);
        job->recorder_hung = !link->sealed && link->socket >= 0;
        for (size_t i = 0; i < COUNT_OF(fallbacks) && !link->sealed; i++) {
            dismiss(link, job);
            start_helper(link, plan, job, fallbacks[i].task);
            helpers[i + 1] = link->pid;
            wait_for(link, job, &link->sealed, start + fallbacks[i].seconds);
        }
        link->print_deadline += plan->report_patience;
        wait_for(link, job, &link->done, link->print_deadline);
        if (!link->done)
            print_totals(link, plan, job);
        /* The recorder stays behind, to complete the run once the server answers. */
        if (link->sealed && plan->folder->is_spooled && (!link->done || file_server_is_silent()))
            return;
    }
    dismiss(link, job);
    reap_helpers(helpers, COUNT_OF(helpers), job, fmax(start, clock_monotonic() - LAST_WORD_SECONDS) + GONE_SECONDS);
}

static bool is_asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGQUIT);
}

static void wait_for_the_next_round(struct link *link, struct job *job)
{
    while (link->socket >= 0 && !link->done && !link->reporting && !job->was_asked_to_end &&
           clock_monotonic() < link->last_word_time + LONGEST_SILENCE_SECONDS) {
        link->print_deadline = clock_monotonic() + LAST_WORD_SECONDS;
        wait_for(link, job, &link->done, clock_monotonic() + SIGNAL_LOOK_SECONDS);
        job->was_asked_to_end = is_asked_to_end();
    }
}

/* The recorder is left to go on: it may serve other ranks, or finish a report that takes long. */
static void conclude_in_team(struct link *link, const struct plan *plan, struct job *job, double start)
{
    bool has_failed = job_exit_code(job) != 0;
    double patience = has_failed ? FAILED_RANK_SECONDS : LAST_WORD_SECONDS;
    wait_for(link, job, &link->sealed, start + fmin(patience, RECORDER_SEAL_SECONDS));
    job->recorder_hung = !link->sealed && link->socket >= 0;
    if (!link->sealed && !(has_failed && job->recorder_hung) && plan->folder->path) {
        if (plan->team.local_size == 1)
            dismiss(link, job);
        hang_up(link);
        start_helper(link, plan, job, RECORDER_FINISH);
        wait_for(link, job, &link->sealed, start + patience);
    }
    if (link->sealed && plan->has_more_rounds && !has_failed && !job->was_asked_to_end)
        wait_for_the_next_round(link, job);
    wait_for(link, job, &link->reporting, start + patience);
    /* With all other ranks over, nothing is held up but the launcher's own end. */
    if (link->reporting) {
        link->print_deadline = fmin(link->print_deadline + plan->report_patience, hydra_exit_deadline(job));
        wait_for(link, job, &link->done, link->print_deadline);
    }
    if (!link->done && (link->reporting || (job->rank == 0 && (!has_failed || plan->folder->is_spooled))))
        print_totals(link, plan, job);
}

void recorder_client_conclude(struct link *link, const struct plan *plan, struct job *job)
{
    double start = clock_monotonic();
    link->is_behind = true;
    link->print_deadline = start + LAST_WORD_SECONDS;
    if (plan->team.launcher == LAUNCHER_NONE)
        conclude_alone(link, plan, job, start);
    else if (job->stage == JOB_ENDED)
        conclude_in_team(link, plan, job, start);
    job->is_last_round |= link->is_last_round;
    if (plan->folder->is_spooled && job->stage == JOB_ENDED && !link->done)
        file_server_set_silent(true);
    hang_up(link);
}
