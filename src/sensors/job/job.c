/* What the job's processes use.
 *
 * A process's counters pass to whoever reaps it. So the job's total is what its supervisor has reaped, plus each living
 * process's own and reaped counters, and no process is too short-lived to count. */
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"
#include "sensors/job/footprint.h"
#include "sensors/job/programs.h"

#include <errno.h>
#include <math.h>

/* Reclaim and swapping shrink a process without its running. */
#define IDLE_REFRESH_SECONDS 10.0
#define SLOW_PERIOD_SECONDS 0.95
#define SOCKET_PERIOD_SECONDS 2.0
#define MOST_SOCKET_SEARCHES 2
#define TICKS_SECONDS 0.025
#define MOST_LEFT_RUNNING_NAMED 32

#define FIRST_SERIES METRIC_JOB_CPU
#define LAST_SERIES METRIC_JOB_VERIFIED_MEMORY

struct job_state {
    struct tree tree;
    struct footprint footprint;
    struct programs programs;
    struct thread_activity activity;
    struct usage total;
    struct usage discarded; /* Last seen in processes whose parent ignores SIGCHLD, so that no one inherits it. */
    /* For an attached job, in this sample: what those that left had used, the part of it that no member can have
     * reaped, and the CPU time that members did reap. */
    struct usage departed, departed_to_strangers;
    double reaped_cpu_seconds;
    struct usage earlier;  /* What an attached job had used before the recording began. */
    struct member command; /* As last seen, to be credited with the rest of its time when it ends. */
    bool reported_discarding, saw_children_ignored, io_denied;
    int series[LAST_SERIES - FIRST_SERIES + 1];
    double last_time, refresh_due, slow_due;
};

static void *job_open(struct sensing *sensing, struct error *err)
{
    if (sensing->job->kind == JOB_MACHINE) {
        error_set(err, "the whole machine was recorded, and no job");
        error_advise(err, ENOENT, NULL);
        return NULL;
    }
    if (!process_table_is_ours()) {
        error_set(err, "/proc is missing, or belongs to another PID namespace");
        error_advise(err, ENOENT, "Mount a /proc of the container's own, as unshare --mount-proc does.");
        return NULL;
    }
    struct job_state *state = xcalloc(1, sizeof(*state));
    tree_open(&state->tree, sensing->job);
    footprint_init(&state->footprint, sensing->now);
    state->command.program = -1;
    state->last_time = sensing->now;
    for (int metric = FIRST_SERIES; metric <= LAST_SERIES; metric++)
        state->series[metric - FIRST_SERIES] =
            readings_series(sensing->readings, (enum metric_id)metric, sensor_rank(sensing).text);
    return state;
}

static void publish(const struct job_state *state, struct sensing *sensing, enum metric_id metric, double value)
{
    readings_set(sensing->readings, state->series[metric - FIRST_SERIES], value);
}

static void note_departure(struct job_state *state, struct sensing *sensing, struct member *member)
{
    const struct member *parent = tree_find(&state->tree, member->stat.parent);
    member->gone = true;
    footprint_note_departure(&state->footprint, member);
    bool is_ignored = parent && parent->stat.ignores_children;
    /* An attached job's first process, and its orphans, are reaped by strangers. */
    member->is_discarded = is_ignored || (parent ? parent->is_discarded : sensing->job->kind == JOB_ATTACHED);
    if (sensing->job->kind == JOB_ATTACHED)
        usage_add(&state->departed, &member->usage);
    if (member->is_discarded)
        usage_add(sensing->job->kind == JOB_ATTACHED ? &state->departed_to_strangers : &state->discarded,
                  &member->usage);
    if (!is_ignored)
        return;
    if (!state->reported_discarding)
        sensor_report_trouble(
            sensing, "job", sensor_rank(sensing).text, QUALITY_PARTIAL,
            "%s ignores SIGCHLD, so the kernel discards what its children used after their last sample",
            parent->stat.name);
    state->reported_discarding = true;
}

static double reaped_cpu_seconds(const struct member *member)
{
    return member->usage.of[USAGE_CPU] - (double)member->cpu_nanoseconds * 1e-9;
}

/* Who reaps an attached job's process cannot be told from its last parent, so what the members' counters did not gain
 * is kept here. Below a few ticks those counters cannot tell either. */
static void keep_what_strangers_reaped(struct job_state *state)
{
    double departed = state->departed.of[USAGE_CPU], shortfall = departed - state->reaped_cpu_seconds;
    if (departed <= 2 * TICKS_SECONDS)
        usage_add(&state->discarded, &state->departed_to_strangers);
    else if (shortfall > TICKS_SECONDS)
        for (int field = 0; field < USAGE_COUNT; field++)
            state->discarded.of[field] += state->departed.of[field] * shortfall / departed;
    state->departed = state->departed_to_strangers = (struct usage){0};
    state->reaped_cpu_seconds = 0;
}

/* Parents are read first, so a child that is reaped meanwhile is missed for a moment, but never counted twice. */
static bool read_members(struct job_state *state, struct sensing *sensing, bool even_if_idle)
{
    bool any_left = false;
    ARRAY_EACH (member, state->tree.members) {
        bool changed_before = member->changed;
        double reaped_before = member->cpu_nanoseconds < 0 ? NAN : reaped_cpu_seconds(member);
        if (!member_read(member, &state->activity, even_if_idle)) {
            note_departure(state, sensing, member);
            any_left = true;
        } else if (member->changed) {
            state->reaped_cpu_seconds += fmax(reaped_cpu_seconds(member) - reaped_before, 0);
            programs_credit(&state->programs, sensing, member);
            if (member->pid == sensing->job->pid)
                state->command = *member;
        }
        member->changed |= changed_before;
    }
    if (any_left)
        tree_prune(&state->tree);
    return any_left;
}

static void publish_counters(struct job_state *state, struct sensing *sensing)
{
    struct usage sum = sensing->job->reaped;
    usage_add(&sum, &state->discarded);
    state->io_denied = false;
    ARRAY_EACH (member, state->tree.members) {
        usage_add(&sum, &member->usage);
        state->io_denied |= member->io_denied;
        state->saw_children_ignored |= member->stat.ignores_children;
    }
    for (int field = 0; field < USAGE_COUNT; field++) {
        if (sensing->moment == MOMENT_BASELINE && sensing->job->kind == JOB_ATTACHED)
            state->earlier.of[field] = sum.of[field];
        state->total.of[field] = fmax(state->total.of[field], sum.of[field] - state->earlier.of[field]);
        publish(state, sensing, usage_metric((enum usage_field)field), state->total.of[field]);
    }
    if (state->activity.has_schedstat || sensing->moment == MOMENT_BASELINE) {
        publish(state, sensing, METRIC_JOB_CPU_WAIT, (double)state->activity.wait_nanoseconds * 1e-9);
        publish(state, sensing, METRIC_JOB_SWITCHES, (double)state->activity.switches);
    }
}

static void publish_levels(struct job_state *state, struct sensing *sensing)
{
    double processes = 0, threads = 0, runnable = 0, blocked = 0, stopped = 0, networked = 0, mapped_files = 0;
    int searches = 0;
    ARRAY_EACH (member, state->tree.members) {
        if (!process_is_alive(&member->stat))
            continue;
        processes++;
        threads += (double)member->stat.threads;
        runnable += member->runnable;
        blocked += member->blocked;
        stopped += member->stopped;
        if (member->changed && sensing->now >= member->sockets_due && member->sockets_due > 0 &&
            searches++ < MOST_SOCKET_SEARCHES) {
            member_look_for_sockets(member);
            member->sockets_due = sensing->now + (member->is_networked ? 10 : 1) * SOCKET_PERIOD_SECONDS;
        } else if (member->sockets_due == 0) {
            /* Most processes are gone by then. */
            member->sockets_due = sensing->now + SOCKET_PERIOD_SECONDS / 4;
        }
        networked += member->is_networked;
        mapped_files = fmax(mapped_files, member->mapped_files);
    }
    /* The job has ended, and its supervisor is about to say so. */
    if (processes == 0)
        return;
    double seconds = sensing->now - fmax(state->last_time, sensing->job->started);
    if (seconds > 0 && sensing->moment == MOMENT_TICK)
        publish(state, sensing, METRIC_JOB_BUSIEST_THREAD,
                fmin((double)state->activity.busiest_nanoseconds * 1e-7 / seconds, 100));
    publish(state, sensing, METRIC_JOB_PROCESSES, processes);
    publish(state, sensing, METRIC_JOB_THREADS, threads);
    publish(state, sensing, METRIC_JOB_RUNNABLE, runnable);
    publish(state, sensing, METRIC_JOB_BLOCKED, blocked);
    publish(state, sensing, METRIC_JOB_STOPPED, stopped);
    publish(state, sensing, METRIC_JOB_NETWORKED, networked);
    publish(state, sensing, METRIC_JOB_MAPPED_FILES, mapped_files);
    publish(state, sensing, METRIC_JOB_MEMORY, state->footprint.bytes);
    publish(state, sensing, METRIC_JOB_VERIFIED_MEMORY, state->footprint.largest_verified);
}

static void publish_slow_figures(struct job_state *state, struct sensing *sensing)
{
    struct cpus usable = {0};
    ARRAY_EACH (member, state->tree.members)
        member_add_usable_cpus(member, &usable);
    if (cpus_count(&usable))
        publish(state, sensing, METRIC_JOB_USABLE_CORES, cpus_count(&usable));
    programs_publish(&state->programs, sensing->readings);
    state->slow_due = sensing->now + SLOW_PERIOD_SECONDS;
}

static void record_remainder(struct job_state *state, struct sensing *sensing)
{
    json_t *record = readings_record(sensing->readings, RECORD_REMAINDER, sensor_rank(sensing).text);
    json_t *named = json_child_array(record, "left_running");
    double count = 0, largest = 0;
    ARRAY_EACH (member, state->tree.members) {
        if (!process_is_alive(&member->stat))
            continue;
        double peak = member_status_bytes(member, "VmHWM:");
        largest = fmax(largest, peak > member->earlier_peak ? peak : 0);
        if (sensing->job->kind == JOB_LAUNCHED && count++ < MOST_LEFT_RUNNING_NAMED)
            json_array_append_new(named,
                                  json_pack("{siso}", "pid", (int)member->pid, "name", json_text(member->stat.name)));
    }
    usage_put_json(json_child_object(record, "total"), &state->total);
    json_put_number(record, "left_running_count", count);
    json_put_number(record, "possible_peak_bytes", fmax(state->footprint.possible, state->footprint.largest_possible));
    json_put(record, "ignores_children", json_boolean(state->saw_children_ignored || sensing->job->ignores_children));
    json_put_number(record, "largest_resident_bytes", largest);
    json_put_number(record, "sampled_cpu_seconds",
                    state->activity.has_schedstat ? (double)state->activity.run_nanoseconds * 1e-9 : 0);
    json_put(record, "io_denied", json_boolean(state->io_denied));
}

static void forget_the_past(struct job_state *state)
{
    state->activity = (struct thread_activity){0};
    ARRAY_EACH (program, state->programs.all)
        program->cpu_seconds = 0;
    ARRAY_EACH (member, state->tree.members)
        member->earlier_peak = member_status_bytes(member, "VmHWM:");
}

static void finish(struct job_state *state, struct sensing *sensing)
{
    const struct job *job = sensing->job;
    if (job->stage == JOB_ENDED && job->name[0]) {
        text_copy(state->command.stat.name, sizeof(state->command.stat.name), job->name);
        state->command.cpu_nanoseconds = llround(job->own_cpu_seconds * 1e9);
        programs_credit(&state->programs, sensing, &state->command);
    }
    programs_publish(&state->programs, sensing->readings);
    if (job->stage == JOB_ENDED)
        record_remainder(state, sensing);
}

static void job_read(void *context, struct sensing *sensing)
{
    struct job_state *state = context;
    bool is_final = sensing->moment == MOMENT_FINAL;
    bool is_attached = sensing->job->kind == JOB_ATTACHED;
    if (sensing->job->stage != JOB_PENDING || is_attached) {
        bool refresh = is_final || sensing->now >= state->refresh_due;
        if (refresh)
            state->refresh_due = sensing->now + IDLE_REFRESH_SECONDS;
        state->activity.busiest_nanoseconds = 0;
        ARRAY_EACH (member, state->tree.members)
            member->changed = false;
        tree_discover(&state->tree, sensing->job, sensing->now, is_final);
        for (int pass = 0; read_members(state, sensing, refresh || pass > 0) && (is_final || is_attached) && pass < 2;
             pass++)
            ;
        keep_what_strangers_reaped(state);
    }
    if (is_attached && sensing->moment == MOMENT_BASELINE)
        forget_the_past(state);
    publish_counters(state, sensing);
    if (sensing->moment == MOMENT_TICK || is_attached) {
        footprint_update(&state->footprint, &state->tree, sensing->now);
        publish_levels(state, sensing);
        if (sensing->now >= state->slow_due)
            publish_slow_figures(state, sensing);
    }
    if (is_final)
        finish(state, sensing);
    state->last_time = sensing->now;
}

static void job_close(void *context)
{
    struct job_state *state = context;
    tree_close(&state->tree);
    free(state->programs.all.items);
    free(state);
}

const struct sensor job_sensor = {
    .name = "job",
    .help = "CPU, memory, I/O and threads of the job's processes",
    .open = job_open,
    .read = job_read,
    .close = job_close,
};
