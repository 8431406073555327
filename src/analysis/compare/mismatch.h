/* Tells whether a figure means the same in two runs. */
#pragma once

#include "analysis/compare/figures.h"

/* Returns why the two values do not say the same thing, or NULL. The caller frees it. `mark` is as for
 * compared_value_read. */
char *compared_mismatch(const struct compared_figure *figure, const struct summary *baseline,
                        const struct summary *candidate, const char *mark);
