/* Makes the steps of a critical path, one window at a time. */
#pragma once

#include "analysis/code/critical_path.h"

/* The path must have its roots, and the meanings of its totals. */
void wait_chains_follow(struct critical_path *path);
