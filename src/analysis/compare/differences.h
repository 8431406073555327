/* Finds how two runs were set up differently: in their commands, tags, commits, variables and hardware. */
#pragma once

#include "analysis/compare/types.h"

/* Fills the comparison's `differences`, and each side's `not_recorded`. What one side did not record is no difference.
 */
void differences_fill(struct comparison *comparison, const struct summary *const runs[2]);
