/* The summary's "slurm": why the job ended, its use against its request, and what to ask for next time. */
#pragma once

#include "analysis/rules/finding.h"
#include "model/run.h"
#include "model/summary.h"

/* Both read the rest of the summary, which must be rounded, and of the nodes only their records. */
void slurm_put(struct summary *summary, const struct run *run);
/* Puts the words of each change into the advice of the summary's findings, which are these, in this order. */
void slurm_complete_finding_advice(struct summary *summary, const struct findings *findings, const struct run *run);
