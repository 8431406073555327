#include "analysis/hang/run_stall.h"

#include "base/units.h"
#include "store/recent.h"

#include <math.h>
#include <signal.h>
#include <sys/stat.h>

/* A signal may reach the job this long before its supervisor, or before its end is seen. */
#define SIGNAL_MARGIN_SECONDS 0.1
/* A launcher ends its ranks within this time of each other. */
#define SAME_END_SECONDS 3.0
#define TIMEOUT_STATUS 124
#define TAIL_SECONDS 7200.0

void run_stall_start(struct run_stall *run)
{
    *run = (struct run_stall){0};
    stall_start(&run->stall);
    hang_record_init(&run->recorded);
}

double hang_after_of(const struct node *node)
{
    const struct recorded_setting *setting = &RECORD_ONLY(&node->records, run)->settings.of[SETTING_HANG_AFTER];
    double seconds = setting->is_stated ? setting->number : NAN;
    if (isnan(seconds))
        parse_duration(setting_table[SETTING_HANG_AFTER].fallback, &seconds);
    return seconds;
}

/* A program that runs the job, such as timeout or a shell, tells of the signal by its status. */
static bool was_ended_from_outside(const struct end_record *end)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU};
    bool is_by_signal = false;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        is_by_signal |= end->exit_code == 128 + signals[i];
    return is_by_signal || end->asked_to_end || end->timed_out || end->exit_code == TIMEOUT_STATUS;
}

static double last_undisturbed(const struct end_record *end)
{
    return fmin(end->asked_monotonic, end->monotonic) - SIGNAL_MARGIN_SECONDS;
}

/* What a job does once it has been told to end says nothing of whether it hung. Returns NAN if it ended by itself. */
static double time_before_end(const struct node *node)
{
    double last = NAN, first = NAN;
    ARRAY_EACH (end, node->records.of.end)
        last = was_ended_from_outside(end) ? fmax(last, last_undisturbed(end)) : last;
    ARRAY_EACH (end, node->records.of.end)
        first = last_undisturbed(end) >= last - SAME_END_SECONDS ? fmin(first, last_undisturbed(end)) : first;
    return first;
}

static void keep_recorded(struct run_stall *run, const struct hang_record *hang)
{
    const struct hang_record *known = &run->recorded;
    if (!hang->exists || !hang->waiters.count ||
        (known->exists && (known->went_on != hang->went_on ? hang->went_on : known->seconds >= hang->seconds)))
        return;
    hang_record_free(&run->recorded);
    hang_record_copy(&run->recorded, hang);
}

static bool has_only_last_minutes(const struct node *node)
{
    ARRAY_EACH (start, node->records.of.start)
        if (start->monotonic < node->origin)
            return true;
    return false;
}

/* The end of a recording does not show how long an old hang has lasted. */
static void extend_to_recorded_start(struct hang_record *hang, const struct hang_record *recorded)
{
    if (!(hang->seconds > 0) || !recorded->exists || recorded->went_on ||
        recorded->start_seconds >= hang->start_seconds)
        return;
    hang->seconds += hang->start_seconds - recorded->start_seconds;
    hang->start_seconds = recorded->start_seconds;
}

/* A recording's last hours are enough to show that its job did not hang, which spares most of a long one. */
static void read_stall(struct stall *stall, const struct node *node, off_t start, double until)
{
    struct stall_source source = {node->path, node->host, start, until};
    struct stat status;
    if (!start && node->seconds > TAIL_SECONDS && stat(node->path, &status) == 0)
        source.start = (off_t)((double)status.st_size * (1 - TAIL_SECONDS / node->seconds));
    stall_free(stall);
    stall_of_recording(stall, &source);
    if (source.start == start || (stall->hang.exists && stall->hang.seconds == 0))
        return;
    source.start = 0;
    stall_free(stall);
    stall_of_recording(stall, &source);
}

void run_stall_of_node(struct run_stall *run, const struct node *node)
{
    ARRAY_EACH (hang, node->records.of.hang)
        keep_recorded(run, hang);
    ARRAY_EACH (end, node->records.of.end)
        run->was_stopped |= end->stopped_for_hang;
    double until = time_before_end(node);
    bool is_attached = node->kind == JOB_ATTACHED && !RECORD_FIRST(&node->records, end)->vanished &&
                       RECORD_FIRST(&node->records, end)->exit_code == NO_INTEGER;
    run->was_ended = !isnan(until) || node->state == RUN_INTERRUPTED;
    if (!run->was_ended && node->state != RUN_RUNNING && !is_attached)
        return;
    if (node->source || !node->profile.totals.count || !(hang_after_of(node) > 0)) {
        run->stall.other_nodes = 1;
        return;
    }
    off_t start = has_only_last_minutes(node) ? recent_part_find(node->path).offset : 0;
    read_stall(&run->stall, node, start, isnan(until) ? INFINITY : until);
    if (start)
        extend_to_recorded_start(&run->stall.hang, &run->recorded);
}

void run_stall_join(struct run_stall *run, const struct run_stall *more)
{
    stall_join(&run->stall, &more->stall);
    keep_recorded(run, &more->recorded);
    run->was_ended |= more->was_ended;
    run->was_stopped |= more->was_stopped;
}

void run_stall_free(struct run_stall *run)
{
    stall_free(&run->stall);
    hang_record_free(&run->recorded);
}
