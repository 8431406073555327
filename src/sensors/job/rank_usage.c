#include "sensors/job/rank_usage.h"

#include "base/text.h"
#include "model/records.h"
#include "sensors/job/left_running.h"
#include "sensors/job/process_peak.h"

#include <math.h>

#define SLOW_PERIOD_SECONDS 0.95
#define SOCKET_PERIOD_SECONDS 2.0
#define MAX_SOCKET_SEARCHES 2
#define TICKS_SECONDS 0.025
/* Only a cgroup counts the last moments of each process and thread, which in a storm of threads is a tenth of all. */
#define NOTABLE_LOST_SECONDS 0.05
#define NOTABLE_LOST_SHARE 0.25
#define NOTABLE_MAJOR_FAULTS 5

void rank_usage_open(struct rank_usage *use, struct process_tree *tree, struct resident_memory *whole, size_t place,
                     struct sensing *sensing)
{
    *use = (struct rank_usage){
        tree, whole, place, .command.program = -1, .last_time = sensing->now, .peaks.last_time = sensing->now};
    for (int metric = FIRST_RANK_SERIES; metric <= LAST_RANK_SERIES; metric++)
        use->series[metric - FIRST_RANK_SERIES] =
            readings_series(sensing->readings, (enum metric_id)metric, sensor_rank(sensing).text);
}

static void publish(const struct rank_usage *use, struct sensing *sensing, enum metric_id metric, double value)
{
    readings_set(sensing->readings, use->series[metric - FIRST_RANK_SERIES], value);
}

static void note_departure(struct rank_usage *use, struct sensing *sensing, struct job_process *process)
{
    struct job_process *parent = tree_find(use->tree, process->stat.parent);
    process->gone = true;
    resident_memory_note_departure(use->whole, process);
    rank_peaks_note_end(&use->peaks, sensing->job, process, parent);
    /* Unlike an ignored SIGCHLD, SA_NOCLDWAIT shows only in its effect. */
    bool is_ignored = parent && (parent->stat.ignores_children || job_process_was_discarded_by(process, parent));
    /* An attached job's first process, and its orphans, are reaped by processes outside the job. */
    process->is_discarded = is_ignored || (parent ? parent->is_discarded : sensing->job->kind == JOB_ATTACHED);
    if (sensing->job->kind == JOB_ATTACHED)
        usage_add(&use->departed, &process->usage);
    if (process->is_discarded)
        usage_add(sensing->job->kind == JOB_ATTACHED ? &use->reaped_outside : &use->discarded, &process->usage);
    if (!is_ignored)
        return;
    if (!use->reported_discarding)
        sensor_report_trouble(sensing, "job", sensor_rank(sensing).text, QUALITY_PARTIAL,
                              "%s %s, so the kernel discards what its children used after their last sample",
                              parent->stat.name,
                              parent->stat.ignores_children ? "ignores SIGCHLD" : "has set SA_NOCLDWAIT");
    use->reported_discarding = true;
}

static double reaped_cpu_seconds(const struct job_process *process)
{
    return process->usage.of[USAGE_CPU] - (double)process->cpu_nanoseconds * 1e-9;
}

/*
 * Who reaps an attached job's process cannot be told from its last parent, so what the counters of the job's processes
 * did not gain is kept here. Below a few ticks those counters cannot tell either.
 */
static void keep_usage_reaped_outside(struct rank_usage *use)
{
    double departed = use->departed.of[USAGE_CPU], shortfall = departed - use->reaped_cpu_seconds;
    if (departed <= 2 * TICKS_SECONDS)
        usage_add(&use->discarded, &use->reaped_outside);
    else if (shortfall > TICKS_SECONDS)
        for (int field = 0; field < USAGE_COUNT; field++)
            use->discarded.of[field] += use->departed.of[field] * shortfall / departed;
    use->departed = use->reaped_outside = (struct usage){0};
    use->reaped_cpu_seconds = 0;
}

static void note_remote_work(struct rank_usage *use, struct sensing *sensing, const struct job_process *process)
{
    char *reason = use->saw_remote_work ? NULL : job_process_remote_work(process);
    if (!reason)
        return;
    text_set(&RECORD_PUT(&sensing->readings->records, elsewhere, sensor_rank(sensing).text)->reason, reason);
    use->saw_remote_work = true;
    free(reason);
}

/* Parents are read first, so a child that is reaped meanwhile is missed for a moment, but never counted twice. */
static bool read_processes(struct rank_usage *use, struct sensing *sensing, bool even_if_idle)
{
    bool any_left = false;
    struct process_span processes = tree_processes_of(use->tree, use->place);
    ARRAY_EACH (process, processes) {
        bool changed_before = process->changed, was_forked = process->stat.forked_without_exec;
        double reaped_before = process->cpu_nanoseconds < 0 ? NAN : reaped_cpu_seconds(process);
        if (!job_process_read(process, &use->activity, even_if_idle)) {
            note_departure(use, sensing, process);
            any_left = true;
        } else if (process->changed) {
            use->reaped_cpu_seconds += fmax(reaped_cpu_seconds(process) - reaped_before, 0);
            if (!text_equal(process->program_name, process->stat.name) ||
                process->stat.forked_without_exec != was_forked)
                note_remote_work(use, sensing, process);
            programs_credit(&use->programs, process);
            if (process->pid == sensing->job->pid)
                use->command = *process;
        }
        process->changed |= changed_before;
    }
    if (any_left)
        tree_prune(use->tree);
    return any_left;
}

static void publish_counters(struct rank_usage *use, struct sensing *sensing)
{
    struct usage sum = sensing->job->reaped;
    usage_add(&sum, &use->discarded);
    use->io_denied = false;
    struct process_span processes = tree_processes_of(use->tree, use->place);
    ARRAY_EACH (process, processes) {
        usage_add(&sum, &process->usage);
        use->io_denied |= process->io_denied;
        use->saw_children_ignored |= process->stat.ignores_children;
    }
    for (int field = 0; field < USAGE_COUNT; field++) {
        if (sensing->moment == MOMENT_BASELINE && sensing->job->kind == JOB_ATTACHED)
            use->earlier.of[field] = sum.of[field];
        use->total.of[field] = fmax(use->total.of[field], sum.of[field] - use->earlier.of[field]);
        publish(use, sensing, usage_metric((enum usage_field)field), use->total.of[field]);
    }
    if (use->activity.has_schedstat || sensing->moment == MOMENT_BASELINE) {
        publish(use, sensing, METRIC_JOB_CPU_WAIT, (double)use->activity.wait_nanoseconds * 1e-9);
        publish(use, sensing, METRIC_JOB_SWITCHES, (double)use->activity.switches);
    }
}

/* Returns false if the job has ended, and its supervisor is about to say so. */
static bool publish_threads(struct rank_usage *use, struct sensing *sensing)
{
    double living = 0, threads = 0, runnable = 0, blocked = 0, stopped = 0, networked = 0, mapped_files = 0;
    int searches = 0;
    struct process_span processes = tree_processes_of(use->tree, use->place);
    ARRAY_EACH (process, processes) {
        if (!process_is_alive(&process->stat))
            continue;
        living++;
        threads += (double)process->stat.threads;
        runnable += process->runnable;
        blocked += process->blocked;
        stopped += process->stopped;
        if (process->changed && sensing->now >= process->sockets_due && process->sockets_due > 0 &&
            searches++ < MAX_SOCKET_SEARCHES) {
            job_process_find_sockets(process);
            process->sockets_due = sensing->now + (process->is_networked ? 10 : 1) * SOCKET_PERIOD_SECONDS;
        } else if (process->sockets_due == 0) {
            /* The first search is put off, since most processes are gone by then. */
            process->sockets_due = sensing->now + SOCKET_PERIOD_SECONDS / 4;
        }
        networked += process->is_networked;
        mapped_files = fmax(mapped_files, process->mapped_files);
    }
    if (living == 0)
        return false;
    double seconds = sensing->now - fmax(use->last_time, sensing->job->started);
    if (seconds > 0 && sensing->moment == MOMENT_TICK)
        publish(use, sensing, METRIC_JOB_BUSIEST_THREAD,
                fmin((double)use->activity.busiest_nanoseconds * 1e-7 / seconds, 100));
    publish(use, sensing, METRIC_JOB_PROCESSES, living);
    publish(use, sensing, METRIC_JOB_THREADS, threads);
    publish(use, sensing, METRIC_JOB_RUNNABLE, runnable);
    publish(use, sensing, METRIC_JOB_BLOCKED, blocked);
    double awaiting_nfs = processes_awaiting_nfs(processes.items, processes.count);
    if (!isnan(awaiting_nfs))
        publish(use, sensing, METRIC_JOB_AWAITING_NFS, awaiting_nfs);
    publish(use, sensing, METRIC_JOB_STOPPED, stopped);
    publish(use, sensing, METRIC_JOB_NETWORKED, networked);
    publish(use, sensing, METRIC_JOB_MAPPED_FILES, mapped_files);
    return true;
}

/* No process's figures show shared memory in swap, so where that could outweigh the rest, the amount is unknown. */
static double swapped_bytes(struct process_span processes)
{
    double swapped = 0, shared = 0;
    ARRAY_EACH (process, processes) {
        struct job_process_status status =
            process->stat.major_faults ? job_process_read_status(process) : (struct job_process_status){0};
        swapped += status.swapped;
        shared += status.shared;
    }
    return shared > fmax(swapped, MIB) ? NAN : swapped;
}

static void publish_slow_figures(struct rank_usage *use, struct sensing *sensing)
{
    struct cpus usable = {0};
    struct process_span processes = tree_processes_of(use->tree, use->place);
    ARRAY_EACH (process, processes)
        job_process_add_usable_cpus(process, &usable);
    if (cpus_count(&usable))
        publish(use, sensing, METRIC_JOB_USABLE_CORES, cpus_count(&usable));
    if (use->total.of[USAGE_MAJOR_FAULTS] >= use->major_faults_at_swap_reading + NOTABLE_MAJOR_FAULTS) {
        use->major_faults_at_swap_reading = use->total.of[USAGE_MAJOR_FAULTS];
        use->swapped_bytes = swapped_bytes(processes);
    }
    if (!isnan(use->swapped_bytes))
        publish(use, sensing, METRIC_JOB_SWAPPED, use->swapped_bytes);
    programs_publish(&use->programs, sensing, false);
    use->slow_due = sensing->now + SLOW_PERIOD_SECONDS;
}

static struct remainder_record *record_remainder(struct rank_usage *use, struct sensing *sensing, double largest)
{
    struct remainder_record *record = RECORD_PUT(&sensing->readings->records, remainder, sensor_rank(sensing).text);
    struct process_span processes = tree_processes_of(use->tree, use->place);
    ARRAY_EACH (process, processes) {
        if (!process_is_alive(&process->stat))
            continue;
        double peak = job_process_read_status(process).mark;
        largest = fmax(largest, peak > process->earlier_peak ? peak : 0);
    }
    left_running_note(sensing->left_running, sensing->job,
                      sensing->job->kind == JOB_LAUNCHED ? processes : (struct process_span){0}, record);
    record->total = use->total;
    record->possible_peak_bytes = fmax(use->whole->possible, use->whole->largest_possible);
    record->ignores_children = use->saw_children_ignored || sensing->job->ignores_children;
    record->largest_resident_bytes = largest;
    record->sampled_cpu_seconds = use->activity.has_schedstat ? (double)use->activity.run_nanoseconds * 1e-9 : 0;
    record->io_denied = use->io_denied;
    return record;
}

static void reset_to_baseline(struct rank_usage *use)
{
    use->activity = (struct thread_activity){0};
    programs_forget_cpu(&use->programs);
    struct process_span processes = tree_processes_of(use->tree, use->place);
    ARRAY_EACH (process, processes)
        process_peak_start(process);
}

static bool knows_of_discarding(const struct rank_usage *use, const struct sensing *sensing)
{
    return use->reported_discarding || use->saw_children_ignored || sensing->job->ignores_children;
}

/* A parent that discards its children may end before a sample shows it at fault. The total then falls short of what the
 * samples saw. */
static void note_lost_cpu_time(struct rank_usage *use, struct sensing *sensing)
{
    struct process_span processes = tree_processes_of(use->tree, use->place);
    double counted = sensing->job->reaped.of[USAGE_CPU] + use->discarded.of[USAGE_CPU];
    ARRAY_EACH (process, processes)
        counted += process->usage.of[USAGE_CPU] + TICKS_SECONDS;
    if (use->programs.cpu_seconds <= counted + ROUNDING_SECONDS)
        return;
    use->total.of[USAGE_CPU] = fmax(use->total.of[USAGE_CPU], use->programs.cpu_seconds);
    publish(use, sensing, METRIC_JOB_CPU, use->total.of[USAGE_CPU]);
    if (!knows_of_discarding(use, sensing))
        sensor_report_trouble(sensing, "job", sensor_rank(sensing).text, QUALITY_PARTIAL,
                              "the kernel discarded what some processes used after their last sample, as it does "
                              "under SA_NOCLDWAIT");
}

void rank_usage_check_total(struct rank_usage *use, struct sensing *sensing, double cgroup_seconds)
{
    double lost = cgroup_seconds - use->total.of[USAGE_CPU];
    if (lost > fmax(NOTABLE_LOST_SECONDS, NOTABLE_LOST_SHARE * cgroup_seconds) && !knows_of_discarding(use, sensing))
        sensor_report_trouble(sensing, "job", sensor_rank(sensing).text, QUALITY_PARTIAL,
                              "the job's cgroup counted %s more CPU time than its processes did, as when children "
                              "end under SA_NOCLDWAIT, or another process comes and goes in the cgroup",
                              format_duration(lost).text);
}

static void credit_ended_command(struct rank_usage *use, struct sensing *sensing)
{
    const struct job *job = sensing->job;
    text_copy(use->command.stat.name, sizeof(use->command.stat.name), job->name);
    use->command.cpu_nanoseconds = llround(job->own_cpu_seconds * 1e9);
    programs_credit(&use->programs, &use->command);
    /* If it had no children, the mark is its own. A small one may be that of our process before exec. */
    if (use->total.of[USAGE_CPU] < job->own_cpu_seconds + ROUNDING_SECONDS &&
        job->largest_resident_bytes > SMALL_PROCESS_BYTES)
        programs_note_peak(&use->programs, &use->command, job->largest_resident_bytes);
    note_lost_cpu_time(use, sensing);
}

struct memory_interval rank_usage_conclude_interval(struct rank_usage *use, const struct sensing *sensing)
{
    return rank_peaks_conclude(&use->peaks, use->tree, use->place, &use->total, &use->programs, sensing);
}

struct remainder_record *rank_usage_finish(struct rank_usage *use, struct sensing *sensing, double largest_seen)
{
    programs_publish(&use->programs, sensing, true);
    return sensing->job->stage == JOB_ENDED ? record_remainder(use, sensing, largest_seen) : NULL;
}

void rank_usage_read(struct rank_usage *use, struct sensing *sensing, bool even_if_idle)
{
    bool is_final = sensing->moment == MOMENT_FINAL, is_baseline = sensing->moment == MOMENT_BASELINE;
    bool is_attached = sensing->job->kind == JOB_ATTACHED;
    if (is_attached || (sensing->job->stage != JOB_PENDING && !is_baseline)) {
        struct process_span processes = tree_processes_of(use->tree, use->place);
        use->activity.busiest_nanoseconds = 0;
        ARRAY_EACH (process, processes)
            process->changed = false;
        for (int pass = 0; read_processes(use, sensing, even_if_idle || is_final || pass > 0) &&
                           (is_final || is_attached) && pass < 2;
             pass++)
            ;
        keep_usage_reaped_outside(use);
    }
    if (is_attached && is_baseline)
        reset_to_baseline(use);
    publish_counters(use, sensing);
    if (is_final && sensing->job->stage == JOB_ENDED && sensing->job->name[0])
        credit_ended_command(use, sensing);
}

void rank_usage_publish_levels(struct rank_usage *use, struct sensing *sensing, double bytes, double largest_verified)
{
    if (publish_threads(use, sensing)) {
        publish(use, sensing, METRIC_JOB_MEMORY, bytes);
        publish(use, sensing, METRIC_JOB_VERIFIED_MEMORY, largest_verified);
    }
    if (sensing->now >= use->slow_due)
        publish_slow_figures(use, sensing);
    use->last_time = sensing->now;
}

void rank_usage_free(struct rank_usage *use)
{
    free(use->programs.all.items);
}
