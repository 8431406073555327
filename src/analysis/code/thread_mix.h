/* Counts how many threads did what in a window, on average. */
#pragma once

#include "analysis/code/places.h"

struct thread_mix {
    double running;     /* They computed, or were ready to. */
    double holding_gil; /* This is a part of `running`. */
    double on_cpu;      /* This is `running` without the waits for a CPU. */
    double active;      /* They ran, slept or waited for something outside, and were not idle. */
    double awaiting_gil;
    double spinning;
};

/* It remembers its last answer, since steps come in the order of their windows. */
struct mix_counter {
    const struct critical_path *path;
    const struct profile_window *window;
    uint32_t pid;
    struct thread_mix mix;
};

/* With 0 for `pid`, all processes count. */
struct thread_mix thread_mix_in(struct mix_counter *counter, const struct profile_window *window, uint32_t pid);
/* Gives the mean over the time of a place, for all processes. */
struct thread_mix place_thread_mix(const struct code_place *place);
/* Returns whether the place's wait began again and again, as in a loop, and was not one long wait. */
bool place_is_repeated(const struct code_place *place);
/* Returns whether the end of the chain had this role for most of the place's time. */
bool place_is_mostly(const struct code_place *place, enum total_role role);
size_t place_count_processes(const struct code_place *place);

static inline double window_seconds(const struct profile_window *window)
{
    return window->to - window->from;
}
