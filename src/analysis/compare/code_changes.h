/* Tells which functions and waits shrank or grew, from the profiles in two summaries. */
#pragma once

#include "analysis/compare/types.h"

/* Lists the changes that are beyond the noise and large enough to matter: the user's own code first, and then the
 * largest. Where the profiles cannot be compared, it sets the reason. */
void code_changes_fill(struct compared_profile *changes, const struct summary *const runs[2]);
/* This is that order, for qsort. */
int code_changes_order(const void *a, const void *b);
