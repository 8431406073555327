/* A job can be interrupted and still exit with 0, and be recorded to its end. */
#pragma once

#include "model/summary.h"

/* Gives the state "interrupted" to such a run, and to its ranks, nodes and round, and takes that round out of the
 * statistics. No figure changes its quality. It works on the summary alone, so it serves for a saved one too. */
void interruption_note(struct summary *summary);
