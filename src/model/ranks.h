/* The ranks of a node, as its records have them. */
#pragma once

#include "model/run.h"

/* A shell reports death by SIGKILL with this status. */
#define KILLED_STATUS 137

/* This is more than any launch has, so that a damaged number cannot ask for all the memory. */
#define MAX_LAUNCH_RANKS (1 << 22)

struct rank {
    int number;
    const char *id;     /* Its records have this id. It is NULL where the recording has lost them all. */
    const char *entity; /* Its series have this entity. It is NULL for a node's only rank, which owns them all. */
    /* These are never NULL, but need not exist. */
    const struct end_record *end;
    const struct remainder_record *remainder;
    const struct allocation_record *allocation;
    enum run_state state;
    double from, to; /* These are seconds on its node's time axis. Without an end, `to` is when it was last seen. */
};

struct ranks {
    struct rank *items;
    size_t count, capacity;
};

/* Returns the ranks in the order of their numbers. There is always one, though it may have no id. Free only `items`. */
struct ranks ranks_of_node(const struct node *node);
/* Returns how many ranks the launcher promised the node, or 0 if it did not say. */
int ranks_expected_on(const struct node *node);
/* Returns whether a series with the entity "RANK/NAME" is this rank's. */
bool rank_owns(const struct rank *rank, const char *entity);
/* Returns 0 if all the node's ranks succeeded, or else the status of a killed one, or of any that failed, or -1. */
int ranks_exit_code(const struct node *node);

/* Gives the node's launch, which does not exist for a lone job. */
const struct launch_facts *launch_of(const struct node *node);
/* Says whether the rank got a SIGKILL that took the node's recorder too, and so was meant for all. */
bool rank_was_killed_with_all(const struct node *node, const struct end_record *end);
/* Says whether a rank stopped before its work was done, though its status need not say so: it was asked to end and gave
 * 0, or is a block of code that did not reach its end. It takes an end record, or a rank of a summary. */
#define RANK_WAS_CUT_SHORT(end) ((end)->unfinished || ((end)->asked_to_end && integer_or((end)->exit_code, 0) == 0))
/* Says whether the rank ran to its end, and gave 0. */
bool rank_succeeded(const struct end_record *end);
bool ranks_have_failure(const struct records *records);
