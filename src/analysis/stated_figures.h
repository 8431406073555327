/* The figures of a node that has stated totals in place of samples. */
#pragma once

#include "analysis/energy.h"

void stated_energy(const struct node *node, struct energy *energy);
/* Completes the summary of a run whose only node is such a one. */
void stated_figures_put(json_t *summary, const struct node *node);
/* Makes `summary` one of that run, with only what the table of many runs reads. It is an empty object, or else the
 * brief summary of another run, which is much quicker to fill again. */
void old_stated_fill_brief_summary(json_t *summary, const struct run *run, const struct settings *settings);
/* `summary` comes from summary_new, or is the brief summary of another run. */
void stated_fill_brief_summary(struct summary *summary, const struct run *run, const struct settings *settings);
