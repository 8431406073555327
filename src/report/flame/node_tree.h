/* Turns one node's profile into a call tree. */
#pragma once

#include "report/flame/threads.h"

struct window_edges {
    double *items;
    size_t count, capacity;
};

struct tree_plan {
    /* There is one more than there are windows. Time outside them counts in the nearest. */
    struct window_edges edges;
    struct rank_choice ranks;
    /* Names then lack what two runs of one job need not share, such as folders and the peers' ports. All threads are
     * summed, as if they were of the rank `side`. */
    bool is_for_comparison;
    uint32_t side;
    double scale; /* Every time is multiplied by this. */
};

struct call_tree call_tree_of_node(const struct profile *profile, const char *host, const struct tree_plan *plan);
/* Returns the name that a tree gives to a function. The caller frees it. */
char *call_tree_function_name(const char *function);
