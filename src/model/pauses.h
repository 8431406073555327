/* The times in which none of a node's GPUs worked. They are counted as the readings arrive, since the buckets of a long
 * run are wider than its pauses. Memory is bounded. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

#define QUIET_GPU_PERCENT 10.0
#define SHORTEST_STALL_SECONDS 1.4
/* Giving up a GPU and getting it back takes a checkpoint and a new start, which pay only from what reads as 2m 00s. */
#define LONG_PAUSE_SECONDS 119.5

struct pause_group {
    size_t count;
    double seconds; /* The pauses last so long together. */
    double from, to;
    double shortest, longest;
    double longest_from;
};

/* The groups are in the order of time. Each pause is a group of its own until there are too many, and neighbours are
 * joined. */
struct pause_list {
    ARRAY(struct pause_group) groups;
    unsigned halvings;
};

struct pause_lists {
    struct pause_list short_ones;
    struct pause_list long_ones; /* Freeing the GPU pays for these. */
};

struct pause_counter {
    struct pause_lists lists;
    /* The latest pause is not yet in the lists, since the reading of another GPU can still shorten it. */
    double latest_from, latest_to;
    double work_until; /* It is NAN before any work. */
    double read_until;
    double work_seconds, work_integral, quiet_seconds, quiet_integral;
    bool is_out_of_order; /* One GPU's readings came long after another's, so the lists are of no use. */
};

void pause_group_join(struct pause_group *into, const struct pause_group *later);
/* Ignores a pause that is too short to be a stall. */
void pause_lists_add(struct pause_lists *lists, double from, double to);
void pause_lists_copy(struct pause_lists *copy, const struct pause_lists *lists);
void pause_lists_free(struct pause_lists *lists);

struct pause_counter *pause_counter_new(void);
void pause_counter_free(struct pause_counter *counter);
/* Notes work or a gap that does not simply continue the work so far. */
void pause_counter_interrupt(struct pause_counter *counter, double from, double to);

/* Adds one GPU's use over a time. Readings of different GPUs may be out of order by up to `longest_step`. */
static inline void pause_counter_add(struct pause_counter *counter, double from, double to, double percent,
                                     double longest_step)
{
    if (from > counter->read_until && counter->work_until >= 0)
        pause_counter_interrupt(counter, counter->read_until, from);
    if (to > counter->read_until)
        counter->read_until = to;
    else if (to + longest_step < counter->read_until)
        counter->is_out_of_order = true;
    if (percent < QUIET_GPU_PERCENT) {
        counter->quiet_seconds += to - from;
        counter->quiet_integral += percent * (to - from);
        return;
    }
    counter->work_seconds += to - from;
    counter->work_integral += percent * (to - from);
    if (!(from <= counter->work_until) || from < counter->latest_to)
        pause_counter_interrupt(counter, from, to);
    else if (to > counter->work_until)
        counter->work_until = to;
}
