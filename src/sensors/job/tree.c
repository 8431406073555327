#include "sensors/job/tree.h"

#include "base/clock.h"
#include "base/scan.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Beyond this many new pids, reading the whole process table is cheaper than trying each. */
#define MAX_PIDS_TO_TRY 20000
/* These are shares of one CPU. A scan is the only way where the newest pid is hidden, and otherwise a safety net. */
#define SCAN_SHARE 0.005
#define AUDIT_SHARE 0.0001
#define SHORTEST_AUDIT_SECONDS 30.0

static pid_t read_newest_pid(struct process_tree *tree)
{
    const char *cursor = source_read(&tree->loadavg);
    uint64_t pid;
    if (!cursor)
        return 0;
    scan_skip_words(&cursor, 4);
    return scan_u64(&cursor, &pid) ? (pid_t)pid : 0;
}

void tree_open(struct process_tree *tree, const struct job *job)
{
    /* A job that has not started is created after this process. Any other needs a scan first. */
    *tree = (struct process_tree){.newest_pid = getpid(), .rechecked_pid = getpid()};
    source_open(&tree->loadavg, "/proc/loadavg");
    /* Sandboxes and lxcfs make the number up. */
    if (!tree->loadavg.is_kernels || !read_newest_pid(tree))
        source_close(&tree->loadavg);
    else if (job->stage == JOB_PENDING && job->kind == JOB_LAUNCHED)
        tree->next_scan = clock_monotonic() + SHORTEST_AUDIT_SECONDS;
}

struct job_process *tree_find(const struct process_tree *tree, pid_t pid)
{
    ARRAY_EACH (process, tree->processes)
        if (process->pid == pid)
            return process;
    return NULL;
}

static size_t count_before(const struct process_tree *tree, size_t rank)
{
    size_t low = 0, high = tree->processes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tree->processes.items[middle].rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct process_span tree_processes_of(const struct process_tree *tree, size_t rank)
{
    size_t first = count_before(tree, rank), count = count_before(tree, rank + 1) - first;
    return (struct process_span){count ? tree->processes.items + first : NULL, count};
}

static bool is_first_of(const struct job *rank, bool has_had_root, pid_t pid, const struct process_stat *stat)
{
    if (rank->is_hidden || rank->stage == JOB_LOST)
        return false;
    if (rank->kind == JOB_ATTACHED)
        return pid == rank->pid && !has_had_root;
    /* Until it runs, its supervisor has not named its helpers. */
    return stat->parent == rank->supervisor && rank->stage != JOB_PENDING && !job_excludes(rank, pid);
}

static bool adopt_if_ours(struct process_tree *tree, const struct sensing *sensing, pid_t pid,
                          const struct process_stat *stat)
{
    const struct job *ranks = sensing->ranks ? sensing->ranks : sensing->job;
    size_t count = sensor_rank_count(sensing), rank = 0;
    struct job_process found = job_process_new(pid, stat);
    while (rank < count && !is_first_of(&ranks[rank], tree->has_had_root[rank], pid, stat))
        rank++;
    if (rank < count) {
        tree->has_had_root[rank] = true;
    } else {
        const struct job_process *parent = tree_find(tree, stat->parent);
        if (!parent || pid == ranks[parent->rank].supervisor)
            return false;
        rank = parent->rank;
        found.first_parent = parent->pid;
        found.parent_child_faults = parent->stat.child_minor_faults;
    }
    size_t place = count_before(tree, rank + 1);
    ARRAY_RESERVE(tree->processes, tree->processes.count + 1);
    struct job_process *process = &tree->processes.items[place];
    memmove(process + 1, process, (tree->processes.count++ - place) * sizeof(*process));
    *process = found;
    process->rank = rank;
    return true;
}

static void try_pids(struct process_tree *tree, const struct sensing *sensing, pid_t after, pid_t last)
{
    int64_t unused;
    struct process_stat stat;
    size_t known = tree->untracked.count, next = 0;
    for (pid_t pid = after + 1; pid <= last; pid++) {
        while (next < known && tree->untracked.items[next] < pid)
            next++;
        if ((next == known || tree->untracked.items[next] != pid) && process_cpu_nanoseconds(pid, &unused) &&
            !tree_find(tree, pid) && process_stat_read(pid, &stat) && !adopt_if_ours(tree, sensing, pid, &stat) &&
            pid > tree->newest_pid)
            *ARRAY_PUSH(tree->untracked) = pid;
    }
    tree->untracked.count -= known;
    if (known)
        memmove(tree->untracked.items, tree->untracked.items + known, tree->untracked.count * sizeof(pid_t));
}

/* A process that has not run has started no other. One that had in the last sample may have done so after the search.
 */
static bool has_any_run(struct process_tree *tree)
{
    ARRAY_EACH (process, tree->processes)
        if (process->changed || !job_process_check_idle(process))
            return true;
    return tree->processes.count == 0;
}

struct untracked_process {
    pid_t pid;
    struct process_stat stat;
};

struct scan {
    const struct process_tree *tree;
    uint64_t earliest_start;
    ARRAY(struct untracked_process) untracked;
};

static void note_untracked(int pid, void *context)
{
    struct scan *scan = context;
    struct untracked_process untracked_process = {.pid = pid};
    if (!tree_find(scan->tree, pid) && process_stat_read(pid, &untracked_process.stat) &&
        untracked_process.stat.start_ticks >= scan->earliest_start)
        *ARRAY_PUSH(scan->untracked) = untracked_process;
}

static void scan_process_table(struct process_tree *tree, const struct sensing *sensing)
{
    double cpu_before = clock_own_cpu(), now = sensing->now;
    struct process_stat root;
    struct scan scan = {tree,
                        !sensing->ranks && process_stat_read(job_root(sensing->job), &root) ? root.start_ticks : 0};
    process_each_number("/proc", note_untracked, &scan);
    /* After pids wrap, a child can be listed before its parent. */
    for (bool grew = true; grew;) {
        grew = false;
        ARRAY_EACH (untracked_process, scan.untracked) {
            if (untracked_process->pid &&
                adopt_if_ours(tree, sensing, untracked_process->pid, &untracked_process->stat)) {
                untracked_process->pid = 0;
                grew = true;
            }
        }
    }
    free(scan.untracked.items);
    double cost = clock_own_cpu() - cpu_before;
    tree->next_scan = now + (tree->loadavg.path ? fmax(cost / AUDIT_SHARE, SHORTEST_AUDIT_SECONDS) : cost / SCAN_SHARE);
}

void tree_rescan_rank(struct process_tree *tree, const struct job *rank)
{
    tree->expects_new = true;
    tree->untracked.count = 0;
    if (rank->kind == JOB_ATTACHED || rank->pid > read_newest_pid(tree))
        tree->next_scan = 0;
    else if (rank->pid <= tree->rechecked_pid)
        tree->rechecked_pid = rank->pid - 1;
}

void tree_discover(struct process_tree *tree, const struct sensing *sensing, bool is_final)
{
    pid_t newest = read_newest_pid(tree);
    bool can_try = newest >= tree->newest_pid && tree->newest_pid >= tree->rechecked_pid &&
                   newest - tree->rechecked_pid <= MAX_PIDS_TO_TRY;
    bool must_scan = sensing->now >= tree->next_scan || (newest ? !can_try : is_final);
    bool must_try = !must_scan && newest > tree->rechecked_pid && (is_final || tree->expects_new || has_any_run(tree));
    size_t processes = tree->processes.count;
    if (must_scan)
        scan_process_table(tree, sensing);
    /* Each pid is tried twice, because a process shows up a moment after its pid is taken. */
    if (must_try)
        try_pids(tree, sensing, tree->rechecked_pid, newest);
    else
        tree->untracked.count = 0;
    if (!can_try || !newest)
        tree->unmatched_pids = INFINITY;
    else if (must_scan || must_try)
        tree->unmatched_pids +=
            fmax(newest - tree->newest_pid - (double)(tree->processes.count - processes + tree->untracked.count), 0);
    tree->expects_new = false;
    tree->rechecked_pid = tree->newest_pid;
    tree->newest_pid = newest;
}

void tree_prune(struct process_tree *tree)
{
    size_t kept = 0;
    ARRAY_EACH (process, tree->processes) {
        if (process->gone)
            job_process_free(process);
        else if (process != &tree->processes.items[kept++])
            tree->processes.items[kept - 1] = *process;
    }
    tree->processes.count = kept;
    tree->expects_new = true;
}

void tree_close(struct process_tree *tree)
{
    ARRAY_EACH (process, tree->processes)
        job_process_free(process);
    free(tree->processes.items);
    free(tree->untracked.items);
    source_close(&tree->loadavg);
}
