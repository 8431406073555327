/* The variables that steer performance. variables.def lists them. As tags, they are unknown while `items` is NULL. */
#pragma once

#include "base/lists.h"

/* These stand in for a value where no single one is known. */
#define VARIABLE_DIFFERS "[differs between ranks]"
#define VARIABLE_SET_BY_COMMAND "[set by the command]"

extern const char *const variable_names[];
extern const size_t variable_count;

/* Adds those of further ranks, which are known, to `all`. */
void variables_join(struct tags *all, const struct tags *more);
