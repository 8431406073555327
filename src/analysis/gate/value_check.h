/* Checks a limit on B's own value. */
#pragma once

#include "analysis/gate/limit.h"

/* `value` is that of the limit's figure in `run`, and can be trusted. */
void check_value(struct compared_check *check, const struct limit *limit, const struct compared_value *value,
                 const struct summary *run);
