/* Says what each thread's latest wait means for a hang. docs/hangs.md states the rules. */
#pragma once

#include "analysis/hang/observation.h"
#include "analysis/profile/meaning.h"

enum hang_role {
    HANG_ROLE_IGNORED, /* It has ended, or is in the background. */
    HANG_ROLE_RUNS,
    HANG_ROLE_RESTS, /* It goes on by itself, or when a user or a client comes. */
    HANG_ROLE_AWAITS_WORKERS,
    HANG_ROLE_BLOCKED, /* Only another thread, a peer or a device can end its wait. */
    HANG_ROLE_IN_CALL, /* It waits for other ranks. */
};

struct judged_thread {
    const struct observed_thread *observed;
    const struct profile_thread *thread;
    const struct profile_activity *activity;
    struct activity_wait wait;
    struct stack_place place;
    struct judged_thread *holder; /* It is NULL unless a living thread is known to be waited for. */
    enum hang_role role;
    bool is_own;
    bool is_main;    /* It is the first thread of its process. */
    bool takes_lock; /* Its own Python line takes a lock, and does not wait on a queue, an event or a thread. */
    bool spins;      /* It wakes without end in its call for other ranks. */
    bool is_in_cycle;
};

struct thread_roles {
    const struct observation *observation;
    const struct profile_dictionary *dictionary;
    struct meanings meanings;
    ARRAY(struct judged_thread) threads; /* Thread n has item n. */
};

void thread_roles_make(struct thread_roles *roles, const struct observation *observation);
/* Returns whether the thread waits on a lock, queue or event that any thread of its process might release. */
bool waits_for_any_thread(const struct judged_thread *thread);
void thread_roles_free(struct thread_roles *roles);
