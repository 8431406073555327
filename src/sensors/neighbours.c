/* The other programs that use the job's CPUs. A look reads every process's CPU clock at two samples in a row, and is
 * taken only while the job waits for a CPU. */
#include "base/clock.h"
#include "base/cpus.h"
#include "base/sort.h"
#include "base/text.h"
#include "sensors/gpu_readings.h"
#include "sensors/neighbour_record.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define NOTABLE_CORES 0.1
#define FULL_MACHINE_SHARE 0.9
#define BUSY_PROCESS_SHARE 0.02
#define MAX_CLOCKS 32768
#define MAX_BUSY_PROCESSES 512
#define MAX_PROGRAMS 8
#define CPU_SHARE 0.0005
#define PAUSE_BY_AGE 0.25
#define SHORTEST_PAUSE_SECONDS 1.0
#define LONGEST_PAUSE_SECONDS 120.0

struct process_clock {
    pid_t pid;
    int64_t nanoseconds;
};

struct clocks {
    struct process_clock *items;
    size_t count, capacity;
};

/* These are one user's processes of one name. */
struct program {
    struct neighbour busiest;
    double seconds, busiest_seconds;
    int most_processes, processes_in_look;
};

/* The seconds are totals. */
struct load {
    double time, job_seconds, waited_seconds, machine_seconds, runnable;
};

struct neighbours {
    struct load load;
    struct clocks earlier; /* It is empty unless a look has begun. */
    double look_cost, look_due, watched_seconds;
    struct program programs[MAX_PROGRAMS];
};

static void *neighbours_open(struct sensing *sensing, struct error *err)
{
    if (sensing->job->kind == JOB_MACHINE) {
        sensor_absent(err, "the whole machine was recorded, and no job");
        return NULL;
    }
    struct neighbours *state = xcalloc(1, sizeof(*state));
    state->load.time = NAN;
    return state;
}

static struct load load_now(const struct sensing *sensing)
{
    struct load load = {sensing->now};
    ARRAY_EACH (reading, sensing->readings->series) {
        double *sum = reading->metric == METRIC_JOB_CPU                          ? &load.job_seconds
                      : reading->metric == METRIC_JOB_CPU_WAIT                   ? &load.waited_seconds
                      : reading->metric == METRIC_CPU_BUSY                       ? &load.machine_seconds
                      : reading->metric == METRIC_JOB_RUNNABLE && reading->fresh ? &load.runnable
                                                                                 : NULL;
        if (sum && !isnan(reading->value))
            *sum += reading->value;
    }
    return load;
}

/* The waits of short processes, as in a build, show only in the number that are ready to run. */
static bool waits_for_others(struct load before, struct load now)
{
    double seconds = now.time - before.time, own = (now.job_seconds - before.job_seconds) / seconds;
    double machine = (now.machine_seconds - before.machine_seconds) / seconds;
    return machine - own >= NOTABLE_CORES &&
           ((now.waited_seconds - before.waited_seconds) / seconds >= NOTABLE_CORES ||
            (now.runnable >= own + 0.5 && machine >= FULL_MACHINE_SHARE * (double)sysconf(_SC_NPROCESSORS_ONLN)));
}

static void add_clock(int pid, void *context)
{
    struct clocks *clocks = context;
    int64_t nanoseconds;
    if (clocks->count < MAX_CLOCKS && process_cpu_nanoseconds(pid, &nanoseconds))
        *ARRAY_PUSH(*clocks) = (struct process_clock){pid, nanoseconds};
}

static int busiest_first(const void *a, const void *b)
{
    return compare_numbers((double)((const struct process_clock *)b)->nanoseconds,
                           (double)((const struct process_clock *)a)->nanoseconds);
}

/* /proc lists by rising pid. A process that is new counts with all its time, unless it cannot have been new. */
static struct clocks clocks_since(const struct clocks *earlier, double seconds)
{
    struct clocks clocks = {0};
    size_t place = 0;
    process_each_number("/proc", add_clock, &clocks);
    ARRAY_EACH (clock, clocks) {
        while (place < earlier->count && earlier->items[place].pid < clock->pid)
            place++;
        if (place < earlier->count && earlier->items[place].pid == clock->pid)
            clock->nanoseconds -= earlier->items[place].nanoseconds;
        else if (earlier->count == MAX_CLOCKS || (double)clock->nanoseconds * 1e-9 > 2 * seconds)
            clock->nanoseconds = 0;
    }
    ARRAY_SORT(clocks, busiest_first);
    return clocks;
}

static struct cpus cpus_of_job(const struct sensing *sensing)
{
    struct cpus all = {0}, own;
    for (size_t place = 0; place < sensor_rank_count(sensing); place++)
        if (cpus_of(sensing_of_rank(sensing, place).job->pid, &own))
            cpus_add_all(&all, &own);
    return all;
}

/* A process on other CPUs does not, and jobmeter's own helpers are no neighbours. */
static bool competes(pid_t pid, const struct sensing *sensing, const struct cpus *job_cpus)
{
    struct cpus both;
    int rank, count = cpus_of(pid, &both);
    cpus_add_all(&both, job_cpus);
    return cpus_count(&both) < count + cpus_count(job_cpus) && pid != getpid() &&
           !process_child_leading_to(getpid(), pid) && gpu_owner_of(pid, sensing, &rank) == OWNER_OTHER;
}

/* In a full table, the lightest program makes way for one that took more. */
static void credit(struct neighbours *state, const struct neighbour *neighbour, double seconds)
{
    struct program *found = NULL, *lightest = state->programs;
    for (struct program *program = state->programs; program < state->programs + MAX_PROGRAMS; program++) {
        if (program->seconds > 0 && program->busiest.user == neighbour->user &&
            text_equal(program->busiest.program, neighbour->program))
            found = program;
        lightest = program->seconds < lightest->seconds ? program : lightest;
    }
    if (!found && lightest->seconds >= seconds)
        return;
    if (!found)
        *(found = lightest) = (struct program){0};
    found->seconds += seconds;
    if (++found->processes_in_look > found->most_processes)
        found->most_processes = found->processes_in_look;
    if (seconds > found->busiest_seconds) {
        found->busiest = *neighbour;
        found->busiest_seconds = seconds;
    }
}

static void put_records(struct neighbours *state, struct sensing *sensing)
{
    RECORD_PUT(&sensing->readings->records, neighbour, NEIGHBOURS_OF_CPUS)->watched_seconds = state->watched_seconds;
    for (int i = 0; i < MAX_PROGRAMS; i++) {
        struct program *program = &state->programs[i];
        char id[32];
        if (!program->processes_in_look)
            continue;
        program->processes_in_look = 0;
        snprintf(id, sizeof(id), NEIGHBOURS_OF_CPUS "/%d", i);
        struct neighbour_record *record = neighbour_put(sensing, id, &program->busiest);
        record->cpu_seconds = program->seconds;
        record->processes = program->most_processes;
    }
}

static void end_look(struct neighbours *state, struct sensing *sensing, double seconds)
{
    struct clocks clocks = clocks_since(&state->earlier, seconds);
    struct cpus job_cpus = cpus_of_job(sensing);
    for (size_t i = 0; i < clocks.count && i < MAX_BUSY_PROCESSES; i++) {
        double used = (double)clocks.items[i].nanoseconds * 1e-9;
        struct neighbour neighbour;
        if (used >= BUSY_PROCESS_SHARE * seconds && competes(clocks.items[i].pid, sensing, &job_cpus) &&
            neighbour_read(clocks.items[i].pid, &neighbour))
            credit(state, &neighbour, used);
    }
    free(clocks.items);
    state->watched_seconds += seconds;
    put_records(state, sensing);
}

static void neighbours_read(void *context, struct sensing *sensing)
{
    struct neighbours *state = context;
    struct load before = state->load;
    if (sensing->moment == MOMENT_FINAL)
        return;
    state->load = load_now(sensing);
    bool has_begun = state->earlier.count;
    if (!has_begun && (sensing->now < state->look_due || !waits_for_others(before, state->load)))
        return;
    double cpu_before = clock_own_cpu();
    if (!has_begun) {
        if (process_procfs_matches_namespace())
            process_each_number("/proc", add_clock, &state->earlier);
        state->look_cost = clock_own_cpu() - cpu_before;
        return;
    }
    if (waits_for_others(before, state->load))
        end_look(state, sensing, sensing->now - before.time);
    free(state->earlier.items);
    state->earlier = (struct clocks){0};
    double pause = fmin(fmax(PAUSE_BY_AGE * (sensing->now - sensing->job->started), SHORTEST_PAUSE_SECONDS),
                        LONGEST_PAUSE_SECONDS);
    state->look_due = sensing->now + fmax(pause, (state->look_cost + clock_own_cpu() - cpu_before) / CPU_SHARE);
}

static void neighbours_close(void *context)
{
    free(((struct neighbours *)context)->earlier.items);
    free(context);
}

const struct sensor neighbours_sensor = {
    .name = "neighbours",
    .help = "other programs on the CPUs that the job waits for",
    .period = 0.5,
    .open = neighbours_open,
    .read = neighbours_read,
    .close = neighbours_close,
};
