#include "profile/waits/children.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "profile/waits/calls.h"
#include "profile/waits/wchan.h"

#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define MAX_CHILDREN_COMPARED 64
/* Older headers lack this type of waitid's. */
#define ID_IS_PIDFD 3

static bool is_child(const struct query *query, const struct job_process *process)
{
    return process->stat.parent == query->thread->pid && !process->gone;
}

/* The tree has the names that processes had when they were found, which may be before an exec. */
static void compare_children(struct query *query, struct wait *wait)
{
    char name[PROCESS_NAME_SIZE] = "";
    size_t compared = 0;
    bool has_running_holder = false;
    ARRAY_EACH (process, query->finder->tree->processes) {
        struct process_stat stat;
        if (!is_child(query, process) || !process_stat_read(process->pid, &stat) || !process_is_alive(&stat))
            continue;
        if (compared++ && (!text_equal(name, stat.name) || compared > MAX_CHILDREN_COMPARED)) {
            wait_set(wait, WAIT_CHILD, "several children");
            return;
        }
        text_copy(name, sizeof(name), stat.name);
        if (compared == 1 || (stat.state == 'R' && !has_running_holder))
            wait->holder = process->pid;
        has_running_holder |= stat.state == 'R';
    }
}

bool describe_children(struct query *query, struct wait *wait)
{
    size_t count = 0;
    *wait = (struct wait){WAIT_CHILD};
    ARRAY_EACH (process, query->finder->tree->processes) {
        if (is_child(query, process)) {
            wait->holder = process->pid;
            count++;
        }
    }
    if (count > 1)
        compare_children(query, wait);
    wait->may_change = true;
    return count > 0;
}

static bool has_our_pids(const struct query *query)
{
    char path[64];
    struct stat own, theirs;
    snprintf(path, sizeof(path), "/proc/%d/ns/pid", (int)query->thread->tid);
    return stat(path, &theirs) == 0 && stat("/proc/self/ns/pid", &own) == 0 && file_is_same(&own, &theirs);
}

/* In a PID namespace of the job's own, the number is not ours, and so is no child's. */
static void describe_child(struct query *query, pid_t pid, struct wait *wait)
{
    const struct job_process *child = pid > 0 ? tree_find(query->finder->tree, pid) : NULL;
    if (child && is_child(query, child))
        *wait = (struct wait){WAIT_CHILD, .holder = pid, .may_change = true};
    /* The child is too new to be in the tree, and no other may be named for it. */
    else if (pid > 0 && has_our_pids(query))
        *wait = (struct wait){WAIT_CHILD, .may_change = true};
    else
        describe_children(query, wait);
}

void describe_pidfd(struct query *query, int fd, struct wait *wait)
{
    char text[512];
    uint64_t pid;
    struct process_stat stat;
    *wait = (struct wait){WAIT_CHILD, .may_change = true};
    if (!path_read_text(text, sizeof(text), "/proc/%d/fdinfo/%d", (int)query->thread->tid, fd) ||
        !scan_keyed_u64(text, "Pid:", &pid))
        return;
    if (tree_find(query->finder->tree, (pid_t)pid))
        wait->holder = (pid_t)pid;
    else if (process_stat_read((pid_t)pid, &stat))
        text_copy(wait->target, sizeof(wait->target), stat.name);
}

void describe_wait4(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    (void)rule;
    describe_child(query, (pid_t)query->arguments[0], wait);
}

void describe_waitid(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    (void)rule;
    int type = (int)query->arguments[0], id = (int)query->arguments[1];
    if (type == ID_IS_PIDFD)
        describe_pidfd(query, id, wait);
    else
        describe_child(query, type == P_PID ? id : -1, wait);
}

/* Shells and programs such as timeout wait for SIGCHLD in this way. */
void describe_sigsuspend(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    (void)rule;
    if (!describe_children(query, wait))
        wait_set(wait, WAIT_OTHER, "a signal");
    wait->may_change = true;
}

void describe_vfork(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    (void)rule;
    size_t count = 0;
    pid_t starting = 0;
    ARRAY_EACH (process, query->finder->tree->processes) {
        if (is_child(query, process) && process->stat.forked_without_exec) {
            starting = process->pid;
            count++;
        }
    }
    wait_set(wait, WAIT_CHILD, STARTING_CHILD_TARGET);
    wait->holder = count == 1 ? starting : 0;
}

void describe_clone(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    if (query->arguments[0] & CLONE_VFORK)
        describe_vfork(query, rule, wait);
    else
        describe_by_wchan(query, wait);
}
