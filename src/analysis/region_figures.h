/* The job's own regions and counts. docs/regions.md gives the method. */
#pragma once

#include "analysis/region_rows.h"
#include "model/ranks.h"

/* Adds the node's regions and counts to the rows. `entry` has the node's job figures and energy. */
void region_figures_of_node(struct region_rows *rows, const struct node *node, const struct ranks *ranks,
                            const struct summary_node *entry);
void region_figures_of_rank(struct summary_rank *entry, const struct node *node, const struct rank *rank);
