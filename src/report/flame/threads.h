/* Chooses the ranks and threads that a flame graph can show alone. The others are summed by program. */
#pragma once

#include "model/run.h"
#include "model/summary.h"
#include "report/flame/call_tree.h"

struct rank_choice {
    bool has_ranks;        /* The job has more than one. */
    struct item_set ranks; /* These numbers are shown alone. */
};

void rank_choice_make(struct rank_choice *choice, const struct summary *summary);
void rank_choice_free(struct rank_choice *choice);
/* Returns the ranks that a finding singles out. The caller frees `items`. */
struct integers ranks_of_finding(const struct summary_finding *finding);

/* Adds a node's threads, and returns the tree's number for each of the profile's. The caller frees that. */
uint32_t *call_tree_add_node_threads(struct call_tree *tree, const struct profile *profile, const char *host,
                                     const struct rank_choice *choice);
