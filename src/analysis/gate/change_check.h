/* Checks a limit on the change from A to B. */
#pragma once

#include "analysis/gate/limit.h"

/* `row` is that of the limit's figure, and has no doubt. */
void check_change(struct compared_check *check, const struct limit *limit, const struct compared_row *row,
                  const struct summary *const runs[2]);
