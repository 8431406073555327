#include "sensors/job/tree.h"

#include "base/clock.h"
#include "base/scan.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Beyond this many new pids, reading the whole process table is cheaper than trying each. */
#define MOST_PIDS_TO_TRY 20000
/* Shares of one CPU. A scan is the only way where the newest pid is hidden, and otherwise a safety net. */
#define SCAN_SHARE 0.005
#define AUDIT_SHARE 0.0001
#define SHORTEST_AUDIT_SECONDS 30.0

static pid_t read_newest_pid(struct tree *tree)
{
    const char *cursor = source_read(&tree->loadavg);
    uint64_t pid;
    if (!cursor)
        return 0;
    scan_skip_words(&cursor, 4);
    return scan_u64(&cursor, &pid) ? (pid_t)pid : 0;
}

void tree_open(struct tree *tree, const struct job *job)
{
    /* A job that has not started is created after this process. Any other needs a scan first. */
    *tree = (struct tree){.newest_pid = getpid(), .rechecked_pid = getpid()};
    source_open(&tree->loadavg, "/proc/loadavg");
    /* Sandboxes and lxcfs make the number up. */
    if (!tree->loadavg.is_kernels || !read_newest_pid(tree))
        source_close(&tree->loadavg);
    else if (job->stage == JOB_PENDING && job->kind == JOB_LAUNCHED)
        tree->next_scan = clock_monotonic() + SHORTEST_AUDIT_SECONDS;
}

struct member *tree_find(const struct tree *tree, pid_t pid)
{
    ARRAY_EACH (member, tree->members)
        if (member->pid == pid)
            return member;
    return NULL;
}

static bool adopt_if_ours(struct tree *tree, const struct job *job, pid_t pid, const struct process_stat *stat)
{
    bool is_first = job->kind == JOB_ATTACHED ? pid == job->pid && !tree->has_had_root
                                              : stat->parent == job->supervisor && !job_excludes(job, pid);
    if (!is_first && (pid == job->supervisor || !tree_find(tree, stat->parent)))
        return false;
    tree->has_had_root |= is_first;
    *ARRAY_PUSH(tree->members) = member_new(pid, stat);
    return true;
}

static void try_pids(struct tree *tree, const struct job *job, pid_t after, pid_t last)
{
    int64_t unused;
    struct process_stat stat;
    for (pid_t pid = after + 1; pid <= last; pid++)
        if (process_cpu_nanoseconds(pid, &unused) && !tree_find(tree, pid) && process_stat_read(pid, &stat))
            adopt_if_ours(tree, job, pid, &stat);
}

struct stranger {
    pid_t pid;
    struct process_stat stat;
};

struct scan {
    const struct tree *tree;
    uint64_t earliest_start;
    ARRAY(struct stranger) strangers;
};

static void note_stranger(int pid, void *context)
{
    struct scan *scan = context;
    struct stranger stranger = {.pid = pid};
    if (!tree_find(scan->tree, pid) && process_stat_read(pid, &stranger.stat) &&
        stranger.stat.start_ticks >= scan->earliest_start)
        *ARRAY_PUSH(scan->strangers) = stranger;
}

static void scan_process_table(struct tree *tree, const struct job *job, double now)
{
    double cpu_before = clock_own_cpu();
    struct process_stat root;
    struct scan scan = {tree, process_stat_read(job_root(job), &root) ? root.start_ticks : 0};
    process_each_number("/proc", note_stranger, &scan);
    /* After pids wrap, a child can be listed before its parent. */
    for (bool grew = true; grew;) {
        grew = false;
        ARRAY_EACH (stranger, scan.strangers) {
            if (stranger->pid && adopt_if_ours(tree, job, stranger->pid, &stranger->stat)) {
                stranger->pid = 0;
                grew = true;
            }
        }
    }
    free(scan.strangers.items);
    double cost = clock_own_cpu() - cpu_before;
    tree->next_scan = now + (tree->loadavg.path ? fmax(cost / AUDIT_SHARE, SHORTEST_AUDIT_SECONDS) : cost / SCAN_SHARE);
}

void tree_discover(struct tree *tree, const struct job *job, double now, bool is_final)
{
    pid_t newest = read_newest_pid(tree);
    bool can_try = newest >= tree->newest_pid && tree->newest_pid >= tree->rechecked_pid &&
                   newest - tree->rechecked_pid <= MOST_PIDS_TO_TRY;
    if (now >= tree->next_scan || (newest ? !can_try : is_final))
        scan_process_table(tree, job, now);
    else if (newest)
        /* Each pid is tried twice, because a process shows up a moment after its pid is taken. */
        try_pids(tree, job, tree->rechecked_pid, newest);
    tree->rechecked_pid = tree->newest_pid;
    tree->newest_pid = newest;
}

void tree_prune(struct tree *tree)
{
    size_t kept = 0;
    ARRAY_EACH (member, tree->members) {
        if (member->gone)
            member_free(member);
        else if (member != &tree->members.items[kept++])
            tree->members.items[kept - 1] = *member;
    }
    tree->members.count = kept;
}

void tree_close(struct tree *tree)
{
    ARRAY_EACH (member, tree->members)
        member_free(member);
    free(tree->members.items);
    source_close(&tree->loadavg);
}
