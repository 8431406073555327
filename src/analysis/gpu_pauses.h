/* The single pauses of a node's GPUs, found in buckets that are finer than the timeline's slices. */
#pragma once

#include "analysis/timeline.h"

struct pause_group {
    size_t count;
    double seconds; /* Of all together. */
    double shortest, longest;
    double longest_from;
};

struct gpu_pauses {
    /* A long one is worth giving up the GPU for. */
    struct pause_group long_ones, short_ones;
    double from, to;
    /* In a long run, pauses near a bucket's width show only in part. Then the short ones' time is known from the
     * slices, `longest` is a bound, and `count` is too low. */
    bool lacks_some;
};

/* `stalls` is the stretch of all the slices in that phase, with its edges. */
struct gpu_pauses gpu_pauses_of(const struct timeline *timeline, const struct stretch *stalls);
