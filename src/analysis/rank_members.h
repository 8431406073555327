/* Says which of a profile's totals belong to which of the ranks that are compared. */
#pragma once

#include "analysis/code/critical_path.h"
#include "model/ranks.h"

/* Where jobmeter was started before the launcher, its one rank holds several of these. */
struct timed_rank {
    int number;
    uint32_t pid; /* It is 0 unless this is one of several processes of a rank. */
    bool is_whole;
    double seconds;
    double waiting;     /* It is NAN where the rank may have been spinning unseen. */
    double queued, ran; /* So much of the rest went to waiting for a free CPU, and to running on one. */
    double receiving;   /* This part of `waiting` was for a message, and not in a collective. */
    double unnamed;     /* It ran for this long without a stack. */
    double sampled;
};

struct timed_ranks {
    struct timed_rank *items;
    size_t count, capacity;
};

/* Adds the timed ranks, without their waits. Item n of the result is the timed rank of total n, from 1, or 0 for a
 * total of a helper thread or process. The caller frees it. */
uint32_t *rank_members_find(struct timed_ranks *found, const struct critical_path *path, const struct ranks *ranks);
