/* Finds the threads, the state and the frame that show a finding in a flame graph. */
#pragma once

#include "report/flame/node_tree.h"

struct focus {
    ARRAY(uint32_t) threads; /* It is empty if the tree cannot show the finding. The caller frees `items`. */
    enum tree_state state;
    uint32_t frame;
};

struct focus focus_of_finding(const struct summary_finding *finding, const struct call_tree *tree,
                              const struct window_edges *edges);
