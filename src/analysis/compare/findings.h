/* Pairs the findings of two runs by what they are about. */
#pragma once

#include "analysis/compare/types.h"

/* `runs` are the baseline and the candidate. */
void compared_findings_fill(struct compared_findings *changes, const struct summary *const runs[2]);
