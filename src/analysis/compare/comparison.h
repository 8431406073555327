/* What changed between two summaries. Like them it is a JSON tree, whose fields docs/compare.md lists. */
#pragma once

#include "analysis/compare/figures.h"

#define COMPARISON_SCHEMA 1

/* `sources` are the two as the user named them. */
json_t *comparison_make(const json_t *baseline, const json_t *candidate, char *const *sources);
/* Adds a check that the figure rose by at most `percent`. One that cannot be decided does not pass. */
void comparison_check(json_t *comparison, const struct compared_figure *figure, double percent);
