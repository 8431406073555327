/* The figures of a node that has stated totals in place of samples. */
#pragma once

#include "analysis/energy.h"

/* Stands in for energy_of_node. */
void stated_energy(struct summary_energy *energy, struct energy_times *times, const struct node *node);
/* Completes the summary of a run whose only node is such a one. */
void stated_figures_finish(struct summary *summary, const struct node *node);
/* Replaces what `summary` holds by only what the table of many runs reads of such a run, which is much quicker than
 * summarizing it. */
void stated_fill_brief_summary(struct summary *summary, const struct run *run, const struct settings *settings);
/* BRIDGE */
void old_stated_fill_brief_summary(json_t *summary, const struct run *run, const struct settings *settings);
