/* Holds two runs against limits. */
#pragma once

#include "analysis/gate/limit.h"

/* Adds the check to the comparison of `runs`, and updates `passed`. */
void comparison_check(struct comparison *comparison, const struct limit *limit, const struct summary *const runs[2]);
