/* Waits in futex, and the thread that each one is for, where the memory proves it. */
#include "base/text.h"
#include "profile/waits/calls.h"
#include "profile/waits/descriptor_links.h"

#include <linux/futex.h>
#include <stdio.h>
#include <unistd.h>

#define LOCKED_WITH_WAITERS 2
#define MUTEX_TYPE_MASK 3
#define MUTEX_RECURSIVE 1
/* The flags for robustness, priorities, sharing and elision all lie below this. */
#define MUTEX_KIND_LIMIT 1024
#define MAX_MUTEX_USERS (1 << 22)
/* Older headers lack this operation. */
#define OPERATION_LOCK_PI2 13

/* This is the start of glibc's pthread_mutex_t on 64-bit machines. */
struct mutex {
    uint32_t word, count, owner, users, kind;
};

/* A mutex that was locked at a fork names a thread of the parent, which will never unlock this copy. */
static pid_t own_thread(const struct query *query, uint32_t tid)
{
    char path[64];
    if (tid == (uint32_t)query->thread->pid)
        return query->thread->pid;
    snprintf(path, sizeof(path), "/proc/%d/task/%u", (int)query->thread->pid, tid);
    return tid && tid <= FUTEX_TID_MASK && access(path, F_OK) == 0 ? (pid_t)tid : 0;
}

static bool looks_like_mutex(const struct mutex *mutex)
{
    bool is_recursive = (mutex->kind & MUTEX_TYPE_MASK) == MUTEX_RECURSIVE;
    bool is_robust = mutex->word & FUTEX_WAITERS;
    if (mutex->kind >= MUTEX_KIND_LIMIT || !mutex->users || mutex->users > MAX_MUTEX_USERS)
        return false;
    if (is_robust)
        return (mutex->word & FUTEX_TID_MASK) == mutex->owner;
    return mutex->word && mutex->word <= LOCKED_WITH_WAITERS && is_recursive == (mutex->count > 0);
}

/* Shared memory is not read, so only its name can be given. Each of Python's semaphores has a random one. */
static bool describe_shared(struct query *query, struct wait *wait)
{
    const struct mapping *mapping = address_space_find(query->thread->space, wait->futex);
    if (!mapping || mapping->is_ordinary || *mapping->path != '/')
        return false;
    const char *name = mapping->path;
    if (text_ends_with(name, DELETED_SUFFIX))
        name = text_starts_with(name, "/dev/shm/sem.") ? "a shared semaphore" : "shared memory";
    text_copy(wait->target, sizeof(wait->target), name);
    return true;
}

void describe_futex(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    (void)rule;
    int operation = (int)query->arguments[1] & FUTEX_CMD_MASK;
    bool is_private = query->arguments[1] & FUTEX_PRIVATE_FLAG;
    uint32_t expected = (uint32_t)query->arguments[2];
    struct mutex mutex;
    *wait = (struct wait){WAIT_LOCK, .futex = query->arguments[0]};
    if (!is_private && describe_shared(query, wait))
        return;

    if (operation == FUTEX_LOCK_PI || operation == OPERATION_LOCK_PI2) {
        wait->may_change = true;
        if (query_read_memory(query, wait->futex, &mutex.word, sizeof(mutex.word)))
            wait->holder = own_thread(query, mutex.word & FUTEX_TID_MASK);
    } else if (expected == LOCKED_WITH_WAITERS || expected & FUTEX_WAITERS) {
        wait->may_change = query_read_memory(query, wait->futex, &mutex, sizeof(mutex));
        if (wait->may_change && looks_like_mutex(&mutex))
            wait->holder = own_thread(query, mutex.owner);
    } else if (!is_private && expected != (uint32_t)query->thread->tid) {
        /* pthread_join waits for the kernel to clear the thread's id, which it does as for a shared futex. */
        wait->holder = own_thread(query, expected);
    }
}
