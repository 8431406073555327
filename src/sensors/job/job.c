/*
 * The sensor of the job's processes. A node's ranks share the search for new processes, and the budget for measuring
 * memory.
 */
#include "sensors/job/brief_peaks.h"
#include "sensors/job/cgroup_cpu.h"
#include "sensors/job/process_peak.h"
#include "sensors/job/rank_usage.h"

#include <errno.h>
#include <math.h>

/* Reclaim and swapping shrink a process without its running. */
#define IDLE_REFRESH_SECONDS 10.0
/* The shortest jobs do not pay for opening files that they would never need. */
#define SOURCES_DELAY_SECONDS 0.02
/* Polls between samples come at this share of the recording's age, so a long one has no more than about 2,500. */
#define POLL_SHARE 0.002
#define SHORTEST_POLL_SECONDS 0.002
#define LONGEST_POLL_SECONDS 0.1
/* No poll can add much to a size that is within both of these of the earlier mark. */
#define NEAR_MARK_SHARE 0.02
#define NEAR_MARK_BYTES (2 * MIB)

struct followed_rank {
    struct rank_usage use;
    struct rank_resident_memory resident_memory;
    struct brief_peaks brief_peaks; /* It is used only on a node with several ranks. */
    bool has_baseline, was_seen_running, is_done;
    bool is_due; /* The rank takes part in this reading. */
};

struct job_state {
    struct process_tree tree;
    struct resident_memory resident_memory;
    ARRAY(struct followed_rank) ranks;
    int memory_series, verified_series;
    double refresh_due, poll_due;
    struct memory_interval interval; /* It covers all ranks since the last sample. */
    struct brief_peaks brief_peaks;
    struct peak_sources peak_sources;
    struct cgroup_cpu cgroup_cpu; /* It is opened only for a lone rank. */
    double largest_mark;          /* This is the largest high-water mark of the ranks that have ended. */
};

static void *job_open(struct sensing *sensing, struct error *err)
{
    if (sensing->job->kind == JOB_MACHINE) {
        error_set(err, "the whole machine was recorded, and no job");
        error_advise(err, ENOENT, NULL);
        return NULL;
    }
    if (!process_procfs_matches_namespace()) {
        error_set(err, "/proc is missing, or belongs to another PID namespace");
        error_advise(err, ENOENT, "Mount a /proc of the container's own, as unshare --mount-proc does.");
        return NULL;
    }
    struct job_state *state = xcalloc(1, sizeof(*state));
    tree_open(&state->tree, sensing->job);
    resident_memory_init(&state->resident_memory, sensing->now);
    state->brief_peaks.last_time = sensing->now;
    if (sensing->ranks) {
        state->memory_series = readings_series(sensing->readings, METRIC_NODE_JOB_MEMORY, "");
        state->verified_series = readings_series(sensing->readings, METRIC_NODE_JOB_VERIFIED_MEMORY, "");
    }
    return state;
}

static void add_new_ranks(struct job_state *state, const struct sensing *sensing)
{
    for (size_t place = state->ranks.count; place < sensor_rank_count(sensing); place++) {
        struct sensing own = sensing_of_rank(sensing, place);
        struct followed_rank *rank = ARRAY_PUSH(state->ranks);
        rank_usage_open(&rank->use, &state->tree, &state->resident_memory, place, &own);
        rank->brief_peaks.last_time = sensing->now;
        rank->is_done = own.job->is_hidden;
        if (own.job->is_hidden)
            sensor_report_trouble(&own, "job", sensor_rank(&own).text, QUALITY_PARTIAL,
                                  "a rank is in a PID namespace of its own, so its processes cannot be sampled");
    }
}

static struct sensing sensing_of(const struct followed_rank *rank, const struct sensing *sensing)
{
    struct sensing own = sensing_of_rank(sensing, rank->use.place);
    if (!rank->has_baseline && own.job->stage != JOB_ENDED)
        own.moment = MOMENT_BASELINE;
    return own;
}

/* Returns whether any rank has processes to look for. */
static bool choose_ranks(struct job_state *state, const struct sensing *sensing)
{
    bool any_runs = false;
    ARRAY_EACH (rank, state->ranks) {
        struct sensing own = sensing_of(rank, sensing);
        bool runs = own.job->stage != JOB_PENDING || own.job->kind == JOB_ATTACHED;
        rank->is_done |= own.job->stage == JOB_LOST;
        if (runs && !rank->was_seen_running && !rank->is_done && sensing->ranks)
            tree_rescan_rank(&state->tree, own.job);
        rank->was_seen_running |= runs;
        rank->is_due = !rank->is_done && own.moment != MOMENT_RANKS;
        any_runs |= rank->is_due && runs;
    }
    return any_runs;
}

/* What a rank has left running is no longer the job's. */
static void drop_processes_of_done_ranks(struct job_state *state)
{
    bool any = false;
    ARRAY_EACH (process, state->tree.processes) {
        if (state->ranks.items[process->rank].is_done) {
            resident_memory_note_departure(&state->resident_memory, process);
            any = process->gone = true;
        }
    }
    if (any)
        tree_prune(&state->tree);
}

static void publish_levels(struct job_state *state, struct sensing *sensing)
{
    const struct resident_memory *whole = &state->resident_memory;
    bool was_swept = resident_memory_update(&state->resident_memory, &state->tree, sensing->now);
    ARRAY_EACH (rank, state->ranks) {
        struct sensing own = sensing_of(rank, sensing);
        if (rank->is_due && !sensing->ranks) {
            rank_usage_publish_levels(&rank->use, &own, whole->bytes, whole->largest_verified);
        } else if (rank->is_due) {
            rank_resident_memory_update(&rank->resident_memory, tree_processes_of(&state->tree, rank->use.place),
                                        was_swept);
            rank_usage_publish_levels(&rank->use, &own, rank->resident_memory.bytes,
                                      rank->resident_memory.largest_verified);
        }
    }
    if (sensing->ranks && whole->bytes > 0) {
        readings_set(sensing->readings, state->memory_series, whole->bytes);
        readings_set(sensing->readings, state->verified_series, whole->largest_verified);
    }
}

static double job_faults(const struct job_state *state)
{
    double faults = 0;
    ARRAY_EACH (rank, state->ranks)
        faults += rank->use.total.of[USAGE_MINOR_FAULTS] + rank->use.total.of[USAGE_MAJOR_FAULTS];
    return faults;
}

/* A launched job's last reading has no figure of its own, since little is left by then. */
static double bytes_left(double last_figure, struct process_span processes)
{
    double sum = 0;
    ARRAY_EACH (process, processes)
        sum += process->resident;
    return fmin(last_figure, sum);
}

static void publish_living(const struct job_state *state, struct job_ends *ends)
{
    struct process_span processes = {state->tree.processes.items, state->tree.processes.count};
    ends->is_known = true;
    ends->remaining_bytes = bytes_left(state->resident_memory.bytes, processes);
    ends->largest_process_bytes = 0;
    ARRAY_EACH (process, processes)
        ends->largest_process_bytes = fmax(ends->largest_process_bytes, process->resident);
    ends->written_bytes = 0;
    ARRAY_EACH (rank, state->ranks)
        ends->written_bytes += rank->use.total.of[USAGE_TOTAL_WRITTEN];
}

static bool begins_attachment(const struct sensing *sensing)
{
    return sensing->moment == MOMENT_BASELINE && sensing->job->kind == JOB_ATTACHED;
}

static void add_brief_peaks(struct job_state *state, const struct sensing *sensing, bool has_levels)
{
    struct process_tree *tree = &state->tree;
    struct peak_sample sample = {sensing->now, .unseen_processes = tree->unmatched_pids, .job_faults = NAN};
    bool any_goes_on = false, any_ends = false;
    ARRAY_EACH (rank, state->ranks) {
        struct sensing own = sensing_of(rank, sensing);
        bool ends = rank->is_due && own.moment == MOMENT_FINAL;
        any_ends |= ends;
        any_goes_on |= !rank->is_done && !ends;
        if (!rank->is_due)
            continue;
        struct memory_interval interval = rank_usage_conclude_interval(&rank->use, &own);
        memory_interval_add(&state->interval, &interval);
        sensing->readings->job_ends.bytes += interval.ended_children_resident;
        sensing->readings->job_ends.intervals += interval.any_child_ended;
        sample.bytes = bytes_left(rank->resident_memory.bytes, tree_processes_of(tree, rank->use.place));
        sample.begins_attachment = begins_attachment(&own);
        if (sensing->ranks)
            brief_peaks_add(&rank->brief_peaks, &interval, sample, &state->peak_sources);
    }
    if (!has_levels && (any_goes_on || !any_ends))
        return;
    sample.bytes =
        bytes_left(state->resident_memory.bytes, (struct process_span){tree->processes.items, tree->processes.count});
    sample.job_faults = job_faults(state);
    sample.begins_attachment = begins_attachment(sensing);
    brief_peaks_add(&state->brief_peaks, &state->interval, sample, &state->peak_sources);
    state->interval = (struct memory_interval){0};
    tree->unmatched_pids = 0;
}

/* Only a parent learns the marks of the processes that have ended. */
static double largest_mark(const struct job *job, double of_living)
{
    return job->kind == JOB_ATTACHED ? INFINITY : fmax(job->largest_resident_bytes, of_living);
}

static void finish_rank(struct job_state *state, struct followed_rank *rank, const struct sensing *sensing)
{
    struct sensing own = sensing_of(rank, sensing);
    const struct brief_peaks *peaks = sensing->ranks ? &rank->brief_peaks : &state->brief_peaks;
    struct remainder_record *record = rank_usage_finish(&rank->use, &own, peaks->largest_process);
    rank->is_done = true;
    if (!record)
        return;
    double mark = largest_mark(own.job, record->largest_resident_bytes);
    record->brief_peak = brief_peaks_conclude(peaks, mark);
    state->largest_mark = fmax(state->largest_mark, mark);
    bool is_last = true;
    ARRAY_EACH (other, state->ranks)
        is_last &= other->is_done;
    if (sensing->ranks && is_last)
        record->node_brief_peak = brief_peaks_conclude(&state->brief_peaks, state->largest_mark);
}

static void job_read(void *context, struct sensing *sensing)
{
    struct job_state *state = context;
    bool refresh = sensing->moment == MOMENT_TICK && sensing->now >= state->refresh_due;
    if (refresh)
        state->refresh_due = sensing->now + IDLE_REFRESH_SECONDS;
    /* It is read before the processes, since some of them may run on. */
    bool has_ended = sensing->moment == MOMENT_FINAL && sensing->job->stage == JOB_ENDED;
    double cgroup_seconds = has_ended ? cgroup_cpu_of_job(&state->cgroup_cpu, sensing->job) : NAN;
    add_new_ranks(state, sensing);
    if (choose_ranks(state, sensing))
        tree_discover(&state->tree, sensing, sensing->moment != MOMENT_TICK);
    drop_processes_of_done_ranks(state);
    ARRAY_EACH (rank, state->ranks) {
        struct sensing own = sensing_of(rank, sensing);
        if (rank->is_due) {
            rank_usage_read(&rank->use, &own, refresh);
            rank_usage_check_total(&rank->use, &own, cgroup_seconds);
        }
    }
    bool has_levels = sensing->moment == MOMENT_TICK || sensing->job->kind == JOB_ATTACHED;
    if (has_levels)
        publish_levels(state, sensing);
    add_brief_peaks(state, sensing, has_levels);
    publish_living(state, &sensing->readings->job_ends);
    ARRAY_EACH (rank, state->ranks) {
        if (rank->is_due && sensing_of(rank, sensing).moment == MOMENT_FINAL)
            finish_rank(state, rank, sensing);
        rank->has_baseline = true;
    }
    if (sensing->job->kind == JOB_ATTACHED && !state->peak_sources.is_open)
        peak_sources_open(&state->peak_sources, sensing, state->resident_memory.bytes, job_faults(state));
}

/* The mark of an attached process cannot show a peak below one from before the recording, so its size is watched. */
static double watch_attached(struct job_state *state, const struct sensing *sensing)
{
    struct job_process *root = tree_find(&state->tree, sensing->job->pid);
    double period = fmax(POLL_SHARE * (sensing->now - sensing->job->started), SHORTEST_POLL_SECONDS);
    if (!root || period > LONGEST_POLL_SECONDS ||
        fmax(fmax(root->peak.largest, root->peak.highest), root->resident) >=
            root->earlier_peak - fmin(NEAR_MARK_SHARE * root->earlier_peak, NEAR_MARK_BYTES))
        return INFINITY;
    if (sensing->now >= state->poll_due) {
        process_peak_poll(root);
        state->poll_due = sensing->now + period;
    }
    return state->poll_due;
}

static double job_poll(void *context, struct sensing *sensing)
{
    struct job_state *state = context;
    double due = sensing->job->started + SOURCES_DELAY_SECONDS;
    if (sensing->job->kind == JOB_ATTACHED)
        return watch_attached(state, sensing);
    if (!state->peak_sources.is_open && sensing->now >= due) {
        peak_sources_open(&state->peak_sources, sensing, state->resident_memory.bytes, job_faults(state));
        if (!sensing->ranks && sensing->job->kind == JOB_LAUNCHED)
            cgroup_cpu_open(&state->cgroup_cpu, sensing);
    }
    return state->peak_sources.is_open ? INFINITY : due;
}

static void job_close(void *context)
{
    struct job_state *state = context;
    tree_close(&state->tree);
    peak_sources_close(&state->peak_sources);
    cgroup_cpu_close(&state->cgroup_cpu);
    ARRAY_EACH (rank, state->ranks)
        rank_usage_free(&rank->use);
    free(state->ranks.items);
    free(state);
}

const struct sensor job_sensor = {
    .name = "job",
    .help = "CPU, memory, I/O and threads of the job's processes",
    .subject = FOR_ALL_RANKS,
    .open = job_open,
    .read = job_read,
    .poll_between_samples = job_poll,
    .close = job_close,
};
