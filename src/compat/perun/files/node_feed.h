#pragma once

#include "compat/perun/files/host_series.h"
#include "model/run.h"

/* What the nodes of one run may still take. It keeps a foreign file from costing much time or memory. */
struct feed_budget {
    double series, steps;
};

/* Gives a node its series and its ranks' regions, in the order of time, as a recording would.
 * False if that would exceed the budget. */
bool perun_feed_node(struct node *node, const struct host_view *view, const struct perun_node *round,
                     const json_t *ranks, struct feed_budget *budget);
