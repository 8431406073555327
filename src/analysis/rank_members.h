/* Says which of a profile's totals belong to which of the ranks that are compared. */
#pragma once

#include "analysis/rank_waits.h"

/* Adds the timed ranks, without their waits. Item n of the result is the timed rank of total n, from 1, or 0 for a
 * total of a helper thread or process. The caller frees it. */
uint32_t *rank_members_find(struct rank_waits *waits, const struct critical_path *path, const struct ranks *ranks);
