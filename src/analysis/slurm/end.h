/* Why Slurm's job ended. */
#pragma once

#include "analysis/slurm/request.h"

/* Returns whether the run may have been cut short. */
bool slurm_put_end(struct summary_slurm_end *end, const struct slurm_job *job, const struct run *run);
