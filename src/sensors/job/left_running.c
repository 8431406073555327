#include "sensors/job/left_running.h"

#include "base/clock.h"
#include "base/sort.h"

#include <math.h>

#define MAX_NAMED 32
/* A process that has not run for this long is not on its way out. */
#define REST_SECONDS 0.15
#define SHORTEST_PAUSE_SECONDS 0.001
/* Each pause is this share of the wait so far, so that a long wait takes few looks. */
#define PAUSE_SHARE 0.1

static int busiest_first(const void *a, const void *b)
{
    const struct left_process *left = a, *right = b;
    if (left->cpu_nanoseconds != right->cpu_nanoseconds)
        return left->cpu_nanoseconds > right->cpu_nanoseconds ? -1 : 1;
    return left->pid - right->pid;
}

static void name_processes(struct outlived_record *record, const struct left_running *left, int rank)
{
    record->processes.exists = true;
    record->count = 0;
    ARRAY_EACH (process, left->processes)
        if (process->rank == rank && record->count++ < MAX_NAMED)
            *ARRAY_PUSH(record->processes) = (struct living_process){true, process->pid, xstrdup(process->stat.name),
                                                                     (double)process->cpu_nanoseconds * 1e-9};
}

void left_running_note(struct left_running *left, const struct job *rank, struct process_span processes,
                       struct remainder_record *remainder)
{
    struct left_running own = {0};
    ARRAY_EACH (process, processes)
        if (process_is_alive(&process->stat))
            *ARRAY_PUSH(own.processes) =
                (struct left_process){rank->rank, process->pid, process->stat, process->cpu_nanoseconds};
    ARRAY_SORT(own.processes, busiest_first);
    struct outlived_record named = {0};
    name_processes(&named, &own, rank->rank);
    remainder->left_running_count = named.count;
    remainder->left_running.exists = true;
    ARRAY_EACH (process, named.processes)
        *ARRAY_PUSH(remainder->left_running) = *process;
    free(named.processes.items);
    if (left && own.processes.count) {
        *ARRAY_PUSH(left->ranks) = *rank;
        ARRAY_EACH (process, own.processes)
            *ARRAY_PUSH(left->processes) = *process;
    }
    free(own.processes.items);
}

/* A process that has lost its address space is ending, though giving back much memory takes a while. */
static bool read_if_staying(struct left_process *process)
{
    return process_stat_read(process->pid, &process->stat) && process_is_alive(&process->stat) &&
           (process->stat.virtual_bytes || process->stat.threads > 1) &&
           process_cpu_nanoseconds(process->pid, &process->cpu_nanoseconds);
}

/* Drops the processes that are gone. Returns whether any was at work, or has ended, since the last look. */
static bool look_again(struct left_running *left)
{
    size_t kept = 0;
    bool any_works = false;
    ARRAY_EACH (before, left->processes) {
        struct left_process now = *before;
        bool stays = read_if_staying(&now) && now.stat.start_ticks == before->stat.start_ticks;
        any_works |=
            !stays || now.cpu_nanoseconds != before->cpu_nanoseconds || now.stat.state == 'R' || now.stat.state == 'D';
        if (stays)
            left->processes.items[kept++] = now;
    }
    left->processes.count = kept;
    return any_works;
}

struct search {
    struct left_running *left;
    uint64_t earliest_start;
};

static void add_if_new(int pid, void *context)
{
    const struct search *search = context;
    struct left_process found = {.pid = pid};
    if (!read_if_staying(&found) || found.stat.start_ticks < search->earliest_start)
        return;
    ARRAY_EACH (known, search->left->processes)
        if (known->pid == pid)
            return;
    ARRAY_EACH (rank, search->left->ranks) {
        pid_t branch = process_child_leading_to(rank->supervisor, pid);
        if (branch && !job_excludes(rank, branch)) {
            found.rank = rank->rank;
            *ARRAY_PUSH(search->left->processes) = found;
            return;
        }
    }
}

static void await_rest(struct left_running *left, double deadline)
{
    struct search search = {left, UINT64_MAX};
    ARRAY_EACH (process, left->processes)
        if (process->stat.start_ticks < search.earliest_start)
            search.earliest_start = process->stat.start_ticks;
    double start = clock_monotonic(), last_work = start;
    for (size_t searched_at = left->processes.count;;) {
        bool any_works = look_again(left);
        double now = clock_monotonic();
        last_work = any_works ? now : last_work;
        bool is_over = !left->processes.count || now >= fmin(deadline, last_work + REST_SECONDS);
        /* A daemon starts by forking and ending, so one that has gone may have left a child. */
        if (is_over && left->processes.count < searched_at) {
            size_t known = left->processes.count;
            process_each_number("/proc", add_if_new, &search);
            searched_at = left->processes.count;
            if (searched_at > known && now < deadline) {
                last_work = now;
                is_over = false;
            }
        }
        if (is_over)
            return;
        clock_poll(NULL, 0, fmin(deadline, now + fmax(SHORTEST_PAUSE_SECONDS, PAUSE_SHARE * (now - start))));
    }
}

void left_running_settle(struct left_running *left, double deadline, struct records *records)
{
    await_rest(left, deadline);
    ARRAY_SORT(left->processes, busiest_first);
    ARRAY_EACH (rank, left->ranks)
        name_processes(RECORD_PUT(records, outlived, job_rank_name(rank).text), left, rank->rank);
    free(left->processes.items);
    free(left->ranks.items);
    *left = (struct left_running){0};
}
