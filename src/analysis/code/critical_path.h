/* Follows the waits from each rank's main thread to what it waits for in the end. docs/findings.md states the method.
 */
#pragma once

#include "analysis/profile/meaning.h"
#include "model/run.h"

enum total_role {
    ROLE_RUNS,          /* The thread computes, and does not spin. */
    ROLE_WAITS_OUTSIDE, /* It waits for a device, or for something that is no part of the job. */
    ROLE_SLEEPS,
    ROLE_WAITS_INSIDE, /* It waits or spins for another of the job's threads. */
};

/* This is what one of the profile's totals means. */
struct total_meaning {
    const struct profile_total *total;
    const struct profile_thread *thread;
    const struct profile_activity *activity;
    struct stack_place place;
    struct activity_wait wait;
    enum total_role role;
    bool is_idle; /* See analysis/profile/idle.h. */
};

/* A step is time of one window for which a chain of waits ended in one total. */
struct path_step {
    const struct profile_window *window;
    const struct total_meaning *end;
    const struct total_meaning *waiter; /* This is the chain's last wait in the user's own code before that, or NULL. */
    double seconds;
};

struct critical_path {
    const struct profile *profile;
    struct meanings meanings;
    struct item_set roots;        /* These are the ids of the ranks' first processes. */
    struct total_meaning *totals; /* They are in the order of the profile's. */
    /* Each rank has an equal part of a window, so all steps add up to at most the run's wall time. */
    ARRAY(struct path_step) steps;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `count` is the name that is declared.
#define WINDOW_EACH(count, profile, window)                                                          \
    for (const struct window_count *count = (profile)->windows.counts.items + (window)->first_count; \
         count < (profile)->windows.counts.items + (window)->first_count + (window)->count_count; count++)
// NOLINTEND(bugprone-macro-parentheses)

static inline const char *total_program(const struct critical_path *path, const struct total_meaning *total)
{
    return profile_text(&path->profile->dictionary, total->thread->program);
}

/* Returns whether the thread is in a rank's first process. */
static inline bool path_is_root(const struct critical_path *path, const struct profile_thread *thread)
{
    return item_set_find(&path->roots, &thread->pid, sizeof(thread->pid));
}
