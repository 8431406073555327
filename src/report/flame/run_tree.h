/* Sums the profiles of a run's nodes into one call tree, in bounded memory. */
#pragma once

#include "report/flame/node_tree.h"
#include "report/format.h"

/* Each returns false if the run has no profile, or if a node's can no longer be read. The caller frees the rest anyway.
 */

/* Makes the tree of the round that the charts show. */
bool call_tree_of_run(struct call_tree *tree, struct window_edges *edges, const struct report *report);
/* Adds a mean round to a tree of one window, as the rank `side`. */
bool call_tree_add_side(struct call_tree *tree, const struct report *report, uint32_t side);
