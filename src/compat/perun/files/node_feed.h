/* Feeds the samples and regions of one of perun's hosts into a node. */
#pragma once

#include "compat/perun/files/host_series.h"
#include "model/run.h"

/* The nodes of one run may still take this much. It keeps a foreign file from costing much time or memory. */
struct feed_budget {
    double series, steps;
};

/* Gives a node its series and its ranks' regions, in the order of time, as a recording would.
 * Returns false if that would exceed the budget. */
bool perun_feed_node(struct node *node, const struct host_view *view, const struct perun_node *round,
                     const struct perun_ranks *ranks, struct feed_budget *budget);
