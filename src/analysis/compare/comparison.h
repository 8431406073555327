/* What changed between two summaries. */
#pragma once

#include "analysis/compare/figures.h"

#define COMPARISON_SCHEMA 1

/* `runs` are the baseline and the candidate, and `sources` are the two as the user named them. */
void comparison_make(struct comparison *comparison, const struct summary *const runs[2], char *const *sources);
/* Makes one row by itself, also of a figure that the comparison does not list. */
void comparison_make_row(struct compared_row *row, const struct compared_figure *figure,
                         const struct summary *const runs[2], const char *mark);

/* Gives the row of a member of the summary, which `compared_figures` must list. */
#define COMPARISON_ROW(comparison, member) comparison_row_at(comparison, offsetof(struct summary, member))
const struct compared_row *comparison_row_at(const struct comparison *comparison, size_t offset);
