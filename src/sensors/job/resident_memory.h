/* The job's resident memory, with shared pages counted once.
 *
 * Only a sweep of every process's page tables (PSS) gives that, at about 20 ms a GiB. So sweeps run on a time budget,
 * and only after something changed. Between them the figure follows the processes' resident sizes. */
#pragma once

#include "sensors/job/tree.h"

struct resident_memory {
    double bytes;
    /* This counts only the figures that were measured, and not those that were inferred. */
    double largest_verified;

    /* These are the latest and the largest earlier upper bound that no sweep has settled. */
    double possible, largest_possible;

    double correction; /* This is what the last sweep showed, less what was inferred then. */
    double departed;   /* The processes that ended since that sweep had so many resident bytes. */
    double last_sum, last_uncertainty, last_time;
    double budget_seconds, seconds_a_byte;
    double waiting_since;
};

/* This is the part of one rank among several. What it shares with the others is split between them. */
struct rank_resident_memory {
    double bytes, largest_verified, correction;
};

void resident_memory_init(struct resident_memory *memory, double now);
void resident_memory_note_departure(struct resident_memory *memory, const struct job_process *process);
/* Returns whether it made a sweep. */
bool resident_memory_update(struct resident_memory *memory, struct process_tree *tree, double now);
/* Call this after each update of the node's resident memory. */
void rank_resident_memory_update(struct rank_resident_memory *memory, struct process_span processes, bool was_swept);
