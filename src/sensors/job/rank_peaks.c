#include "sensors/job/rank_peaks.h"
#include "sensors/job/process_peak.h"

#include <math.h>
#include <unistd.h>

/* The kernel counts the time of reaped children in ticks. */
#define TICKS_SECONDS 0.02
/* A process that took and gave back memory all along is taken to have gone on so, at up to twice the rate. */
#define CHURN_ALLOWANCE 2

void rank_peaks_note_end(struct rank_peaks *peaks, const struct job *job, struct job_process *process,
                         struct job_process *parent)
{
    struct memory_interval *interval = &peaks->interval;
    if (process->peak.has_ended)
        return;
    process->peak.has_ended = true;
    interval->largest = fmax(interval->largest, fmax(process->peak.largest, process->peak.highest));
    interval->ended_resident += process->peak.at_sample.resident;
    interval->ended_churn += process->peak.churn;
    if (job->kind != JOB_LAUNCHED || process->pid != job->pid) {
        if (process->peak.at_sample.resident >= SMALL_PROCESS_BYTES)
            interval->ended_children_resident += process->peak.at_sample.resident;
        interval->any_child_ended = true;
    }
    /* A shell that ends with the program which it waited for is not a second user of memory. */
    if (parent && parent->peak.has_ended && !parent->peak.was_waiting &&
        parent->peak.at_sample.resident < SMALL_PROCESS_BYTES)
        parent->peak.was_waiting = true;
    else
        interval->ended_count++;
}

static double rise_of(double *total, double now)
{
    double rise = fmax(now - *total, 0);
    *total += rise;
    return rise;
}

static void add_unseen(struct rank_peaks *peaks, const struct usage *total, double seen_cpu_seconds,
                       const struct sensing *sensing)
{
    struct memory_interval *interval = &peaks->interval;
    double all_faults = total->of[USAGE_MINOR_FAULTS] + total->of[USAGE_MAJOR_FAULTS];
    double faults = rise_of(&peaks->unseen_faults, all_faults - peaks->seen_faults);
    double cpu_seconds = rise_of(&peaks->unseen_cpu_seconds, total->of[USAGE_CPU] - seen_cpu_seconds);
    double system_seconds = rise_of(&peaks->system_seconds, total->of[USAGE_SYSTEM]);
    double churned = CHURN_ALLOWANCE * interval->ended_churn * (sensing->now - peaks->last_time);
    bool ended_alone =
        sensing->job->stage == JOB_ENDED && total->of[USAGE_CPU] < sensing->job->own_cpu_seconds + ROUNDING_SECONDS;
    interval->any_child_ended |= faults > 0 && !ended_alone;
    faults = fmax(faults - churned / getpagesize(), 0);
    interval->unseen = faults * getpagesize();
    interval->unseen_huge = most_bytes_faulted(faults, fmin(cpu_seconds + TICKS_SECONDS, system_seconds));
    /* The command's own time is seen to its end. If there is no other, its mark tells all. */
    if (sensing->job->kind == JOB_LAUNCHED && sensing->job->stage == JOB_ENDED && cpu_seconds < TICKS_SECONDS) {
        double most = fmax(sensing->job->largest_resident_bytes - interval->ended_resident, 0);
        interval->unseen = interval->unseen_huge = fmin(interval->unseen, most);
    }
}

struct memory_interval rank_peaks_conclude(struct rank_peaks *peaks, struct process_tree *tree, size_t place,
                                           const struct usage *total, struct programs *programs,
                                           const struct sensing *sensing)
{
    struct process_span processes = tree_processes_of(tree, place);
    /* The supervisor learns the mark of a command that runs alone. */
    bool may_read_marks = sensing->job->kind == JOB_ATTACHED || tree->processes.count > 1;
    ARRAY_EACH (process, processes) {
        if (process->cpu_nanoseconds < 0 ||
            (double)process->cpu_nanoseconds * 1e-9 == process->peak.at_sample.cpu_seconds) {
            process->peak.churn = 0;
        } else if (!process_is_alive(&process->stat)) {
            rank_peaks_note_end(peaks, sensing->job, process, tree_find(tree, process->stat.parent));
        } else if (process->resident > 0) {
            peaks->seen_faults -= process->peak.at_sample.faults;
            process_peak_conclude(process, sensing->now - peaks->last_time, may_read_marks, &peaks->interval);
            peaks->seen_faults += process->peak.at_sample.faults;
            programs_note_peak(programs, process, process->peak.largest);
        }
    }
    add_unseen(peaks, total, programs->cpu_seconds, sensing);
    struct memory_interval interval = peaks->interval;
    peaks->interval = (struct memory_interval){0};
    peaks->last_time = sensing->now;
    return interval;
}
