/* Makes the steps of a critical path, one window at a time. */
#pragma once

#include "analysis/code/critical_path.h"

/* The path must have the meanings of its totals. */
void wait_chains_follow(struct critical_path *path, const struct node *node);
