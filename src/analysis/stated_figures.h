/* The figures of a node that has stated totals in place of samples. */
#pragma once

#include "analysis/energy.h"

void stated_energy(const struct node *node, struct energy *energy);
/* Completes the summary of a run whose only node is such a one. */
void stated_figures_put(json_t *summary, const struct node *node);
/* A summary of that run with only what the table of many runs reads. It is made many times as fast. */
json_t *stated_brief_summary(const struct run *run, const struct settings *settings);
