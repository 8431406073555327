/* A count's rate and its energy for a unit, over its region or else the whole run. */
#pragma once

#include "model/summary.h"

/* Works them out from the totals, and from the time and energy of the summary or its regions. */
void counts_derive(struct summary *summary);
/* Gives a count the whole run in every round, unless its region is the same in all, so that its rates can be joined. */
void counts_align_rounds(struct summary *const *rounds, size_t count);
