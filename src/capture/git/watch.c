#include "capture/git/watch.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* These two count from the check's start. */
#define LONGEST_SECONDS 10.0
#define SHORT_JOB_SECONDS 0.5
#define STOP_SECONDS 0.05

#define UNFINISHED "git had not yet looked at every file"

void git_watch_start(struct git_watch *watch, const struct plan *plan, const struct job *all)
{
    const char *depth = settings_text(plan->settings, SETTING_GIT);
    if (watch->started > 0 || all->rank != 0 || all->kind == JOB_MACHINE || plan->has_earlier_rounds ||
        text_equal(depth, "off"))
        return;
    struct git_question question = {all->kind == JOB_ATTACHED ? all->pid : 0, plan->unix_time,
                                    text_equal(depth, "full")};
    watch->started = clock_monotonic();
    if (!question.target && git_checkout_is_ruled_out())
        return;
    pid_t recorder = getpid(), pid = helper_fork(&watch->socket);
    if (pid == 0)
        git_check_main(&question, watch->socket, recorder);
    watch->pid = pid > 0 ? pid : 0;
}

struct pollfd git_watch_descriptor(const struct git_watch *watch)
{
    return (struct pollfd){.fd = watch->pid ? watch->socket : -1, .events = POLLIN};
}

/* Takes the reports that have come. Returns whether more can follow. */
static bool receive(struct git_watch *watch)
{
    struct git_report latest;
    ssize_t size = 0;
    while (!watch->report.is_last &&
           (size = recv(watch->socket, &latest, sizeof(latest), MSG_DONTWAIT)) == sizeof(latest))
        watch->report = latest;
    return size < 0 && errno == EAGAIN;
}

static void put_record(const struct git_report *report, const char *if_unfinished, struct records *records)
{
    if (report->is_last && !report->has_checkout)
        return;
    struct git_record *record = RECORD_PUT(records, git, "");
    text_set(&record->commit, *report->commit ? report->commit : NULL);
    record->dirty = report->dirty;
    if (report->dirty == ANSWER_UNKNOWN)
        text_set(&record->reason, report->is_last ? report->reason : if_unfinished);
}

static bool await_report(const struct git_watch *watch, double deadline)
{
    struct pollfd descriptor = git_watch_descriptor(watch);
    return clock_monotonic() < deadline && clock_poll(&descriptor, 1, deadline) > 0;
}

/* A check that is stuck in a call to a file server cannot end git or clear up by itself. */
static void end_check(struct git_watch *watch, const char *if_unfinished, struct records *records)
{
    double deadline = clock_monotonic() + STOP_SECONDS;
    put_record(&watch->report, watch->report.has_checkout ? if_unfinished : "the working folder did not answer",
               records);
    if (!watch->report.is_last)
        kill(watch->pid, SIGTERM);
    while (receive(watch) && await_report(watch, deadline))
        continue;
    if (!watch->report.is_last) {
        kill(-watch->pid, SIGKILL);
        kill(watch->pid, SIGKILL);
        git_runner_remove_scratch(watch->report.scratch);
    }
    helper_reap(watch->pid, clock_monotonic() + STOP_SECONDS, NULL);
    close(watch->socket);
    watch->pid = 0;
}

void git_watch_collect(struct git_watch *watch, struct records *records)
{
    if (receive(watch))
        put_record(&watch->report, UNFINISHED, records);
    else
        end_check(watch, UNFINISHED, records);
}

double git_watch_work(struct git_watch *watch, struct records *records)
{
    if (watch->pid && clock_monotonic() >= watch->started + LONGEST_SECONDS) {
        receive(watch);
        end_check(watch, "git took too long to look at every file", records);
    }
    return watch->pid ? watch->started + LONGEST_SECONDS : INFINITY;
}

double git_watch_close(struct git_watch *watch, struct records *records)
{
    while (watch->pid && receive(watch) && !(watch->report.is_large && *watch->report.commit) &&
           await_report(watch, watch->started + SHORT_JOB_SECONDS))
        continue;
    if (watch->pid)
        end_check(watch, "the job ended before git had looked at every file", records);
    return watch->report.cpu_seconds;
}
