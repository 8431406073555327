/* The job's resident memory, with shared pages counted once.
 *
 * Only a sweep of every process's page tables (PSS) gives that, at about 20 ms a GiB. So sweeps run on a time budget,
 * and only after something changed. Between them the figure follows the processes' resident sizes. */
#pragma once

#include "sensors/job/tree.h"

struct footprint {
    double bytes;
    /* This counts only the figures that were measured, and not those that were inferred. */
    double largest_verified;

    /* These are the latest and the largest earlier upper bound that no sweep has settled. */
    double possible, largest_possible;

    double correction; /* This is what the last sweep showed, less what was inferred then. */
    double departed;   /* The processes that ended since that sweep had so many resident bytes. */
    double last_sum, last_doubt, last_time;
    double budget_seconds, seconds_a_byte;
    double waiting_since;
};

/* This is the part of one rank among several. What it shares with the others is split between them. */
struct rank_footprint {
    double bytes, largest_verified, correction;
};

void footprint_init(struct footprint *footprint, double now);
void footprint_note_departure(struct footprint *footprint, const struct member *member);
/* Returns whether it made a sweep. */
bool footprint_update(struct footprint *footprint, struct tree *tree, double now);
/* Call this after each update of the node's resident memory. */
void rank_footprint_update(struct rank_footprint *footprint, struct member_span members, bool was_swept);
