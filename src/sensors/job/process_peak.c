#include "sensors/job/process_peak.h"

#include <math.h>
#include <unistd.h>

/* The kernel clears each page that it hands out, and one core clears no more than this. */
#define FASTEST_BYTES_A_SECOND (20 * GIB)
/* Below these, a process cannot have taken enough to be worth a reading of its mark. */
#define NOTABLE_BYTES (2 * MIB)
#define NOTABLE_FAULTS 8
/* A process that takes and gives back as much in every interval has its mark read less often. */
#define SAMPLES_BETWEEN_STEADY_MARKS 8
#define STEADY_RATIO 2

double most_bytes_faulted(double faults, double cpu_seconds)
{
    /* A huge page takes the place of one page of 8-byte entries. */
    double page = getpagesize(), huge_page = page * page / 8;
    return fmax(faults * page, fmin(faults * huge_page, cpu_seconds * FASTEST_BYTES_A_SECOND));
}

static struct process_snapshot snapshot_from(const struct process_stat *stat, double resident, int64_t cpu_nanoseconds)
{
    return (struct process_snapshot){resident, (double)(stat->minor_faults + stat->major_faults),
                                     (double)cpu_nanoseconds * 1e-9};
}

static void add_snapshot(struct process_peak *peak, struct process_snapshot snapshot)
{
    double faults = snapshot.faults - peak->latest.faults,
           cpu_seconds = snapshot.cpu_seconds - peak->latest.cpu_seconds;
    peak->highest = fmax(peak->highest, snapshot.resident);
    peak->ceiling = fmax(peak->ceiling, peak->latest.resident + faults * getpagesize());
    peak->huge_ceiling = fmax(peak->huge_ceiling, peak->latest.resident + most_bytes_faulted(faults, cpu_seconds));
    peak->latest = snapshot;
}

static void start_interval(struct job_process *process)
{
    struct process_peak *peak = &process->peak;
    peak->at_sample = peak->latest = snapshot_from(&process->stat, process->resident, process->cpu_nanoseconds);
    peak->system_ticks_at_sample = (double)process->stat.system_ticks;
    peak->highest = peak->ceiling = peak->huge_ceiling = 0;
}

void process_peak_start(struct job_process *process)
{
    process->peak.mark = process->earlier_peak = job_process_read_status(process).mark;
    start_interval(process);
}

void process_peak_poll(struct job_process *process)
{
    int64_t cpu_nanoseconds;
    struct process_stat stat;
    if (!process_cpu_nanoseconds(process->pid, &cpu_nanoseconds) ||
        (double)cpu_nanoseconds * 1e-9 == process->peak.latest.cpu_seconds || !job_process_read_stat(process, &stat))
        return;
    struct process_snapshot snapshot = snapshot_from(&stat, process->peak.latest.resident, cpu_nanoseconds);
    if (snapshot.faults != process->peak.latest.faults || stat.resident_pages != process->stat.resident_pages)
        job_process_read_size(process, &snapshot.resident, &(double){0});
    add_snapshot(&process->peak, snapshot);
}

/* Returns the size that the process is known to have reached in this interval, with memory of its own. */
static double read_mark(struct job_process *process)
{
    struct process_peak *peak = &process->peak;
    struct job_process_status status = job_process_read_status(process);
    double earlier = peak->mark;
    peak->samples_since_mark = 0;
    if (status.mark > process->earlier_peak)
        peak->largest = fmax(peak->largest, status.mark);
    /*
     * A process that is still growing has raised its mark since the sample, which says nothing about the time before.
     */
    peak->mark = status.mark < status.resident + NOTABLE_BYTES ? fmin(status.mark, process->resident) : status.mark;
    /* A rise that small pages cannot explain may be of pages that others hold too, which come many to a fault. */
    bool rose = peak->mark > earlier && !peak->mark_is_stale && peak->mark <= peak->ceiling + SMALL_PROCESS_BYTES;
    return rose ? peak->mark : 0;
}

static void add_rise(struct memory_interval *interval, double over_first, double over_last)
{
    if (fmin(over_first, over_last) > fmin(interval->rise.over_first, interval->rise.over_last)) {
        interval->rise.over_first = over_first;
        interval->rise.over_last = over_last;
    }
}

void process_peak_conclude(struct job_process *process, double seconds, bool may_read_mark,
                           struct memory_interval *interval)
{
    struct process_peak *peak = &process->peak;
    if (peak->at_sample.cpu_seconds == 0) {
        peak->at_sample.resident = peak->latest.resident = fmax(process->inherited, 0);
        interval->new_process_bytes += process->borrows_memory ? 0 : process->resident - peak->at_sample.resident;
        interval->new_process_runs |= process->runnable > 0;
    }
    add_snapshot(peak, snapshot_from(&process->stat, process->resident, process->cpu_nanoseconds));
    double first = peak->at_sample.resident, last = process->resident, ends = fmax(first, last);
    double faults = peak->latest.faults - peak->at_sample.faults, unkept = faults * getpagesize() - (ends - first);
    bool may_have_peaked =
        !process->borrows_memory &&
        (unkept >= NOTABLE_BYTES || peak->highest >= ends + NOTABLE_BYTES ||
         (faults >= NOTABLE_FAULTS && (double)process->stat.system_ticks > peak->system_ticks_at_sample));
    if (may_have_peaked && may_read_mark) {
        bool is_steady = unkept >= NOTABLE_BYTES && unkept <= STEADY_RATIO * peak->churn * seconds &&
                         peak->mark >= ends && ++peak->samples_since_mark < SAMPLES_BETWEEN_STEADY_MARKS;
        double reached = fmax(is_steady ? 0 : read_mark(process), peak->highest);
        peak->mark_is_stale = is_steady;
        interval->room += fmax(fmax(reached, fmin(peak->ceiling, peak->mark)) - ends, 0);
        interval->huge_room += fmax(fmax(reached, fmin(peak->huge_ceiling, peak->mark)) - ends, 0);
        add_rise(interval, reached - first, reached - last);
    }
    peak->mark_is_stale |= may_have_peaked && !may_read_mark;
    peak->churn = seconds > 0 ? fmax(unkept, 0) / seconds : 0;
    peak->largest = fmax(peak->largest, peak->highest);
    interval->kept_huge += fmax(-unkept, 0);
    interval->largest = fmax(interval->largest, peak->largest);
    start_interval(process);
}

void memory_interval_add(struct memory_interval *sum, const struct memory_interval *more)
{
    sum->room += more->room;
    sum->huge_room += more->huge_room;
    sum->kept_huge += more->kept_huge;
    sum->new_process_bytes += more->new_process_bytes;
    sum->largest = fmax(sum->largest, more->largest);
    sum->new_process_runs |= more->new_process_runs;
    add_rise(sum, more->rise.over_first, more->rise.over_last);
    sum->ended_count += more->ended_count;
    sum->ended_resident += more->ended_resident;
    sum->ended_churn += more->ended_churn;
    sum->ended_children_resident += more->ended_children_resident;
    sum->any_child_ended |= more->any_child_ended;
    sum->unseen += more->unseen;
    sum->unseen_huge += more->unseen_huge;
}
