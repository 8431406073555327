/* How a run ended. */
#pragma once

#include "model/ranks.h"
#include "model/summary.h"

/* Sets when the run started, its state, its status and the rank that failed first. */
void outcome_set(struct summary_run *about, const struct run *run, bool lacks_ranks);
/* Returns the rank that is the likeliest to have ended the node's part of the job. */
struct rank outcome_first_rank(const struct node *node);
