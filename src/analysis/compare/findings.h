/* Pairs the findings of two runs by what they are about. */
#pragma once

#include "analysis/compare/types.h"

/* `runs` are the baseline and the candidate. */
void compared_findings_fill(struct compared_findings *changes, const struct summary *const runs[2]);
/* Returns whether two findings of one rule both blame a function or program, and not the same one. */
bool findings_blame_other_code(const struct summary_finding *a, const struct summary_finding *b);
