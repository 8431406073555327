/* What a node as a whole did during the run, neighbours included, and what it is. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

void machine_figures_set(struct summary_node *entry, const struct node *node);
