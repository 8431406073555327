/* How a run ended. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

/* Sets when the run started, its state, its status and the rank that failed first. */
void outcome_set(struct summary_run *about, const struct run *run, bool lacks_ranks);
