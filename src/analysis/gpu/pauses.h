/* The single pauses of a node's GPUs, between its start-up and its idle tail. */
#pragma once

#include "analysis/timeline.h"

struct gpu_pauses {
    struct pause_group long_ones, short_ones;
    /* These say whether the GPUs' memory was released in nearly all of them. */
    bool long_ones_release_memory, short_ones_release_memory;
    double from, to;
    /* Where only buckets show the job's work, pauses near a bucket's width show only in part. Then the short ones' time
     * is known from the slices, and their number and lengths are not. */
    bool lacks_some;
};

/* `stalls` is the stretch of all the slices in that phase, with its edges. It may be empty. */
struct gpu_pauses gpu_pauses_of(const struct timeline *timeline, const struct stretch *stalls);
/* Says whether each GPU had as little memory in use in this idle time as without a program, and far more in the work on
 * each side of it. */
bool gpu_memory_was_released(const struct timeline *timeline, enum phase_kind kind, double from, double seconds);
