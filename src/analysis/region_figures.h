/* The job's own regions and counts. docs/regions.md gives the method. */
#pragma once

#include "analysis/energy.h"

/* Adds a node's regions to "regions", joining those of one name. */
void region_figures_add(struct section root, const struct node *node, const struct job_figures *job,
                        const struct energy *energy);
/* Fills "counts". The summary must have its wall time and energy. */
void count_figures_put(struct section root, const struct run *run);
/* Works out the rates anew from the totals. */
void count_rates_put(struct section root);
