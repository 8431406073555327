/* The #SBATCH lines for next time. None is below what was used, and only a whole run lowers a request. */
#pragma once

#include "analysis/slurm/request.h"

/* `slurm` must have its `end` and its `used`. */
void slurm_put_advice(struct summary_slurm *slurm, const struct slurm_job *job, bool was_cut_short);
/* Says whether the run shows all the memory that Slurm's job needs. */
bool slurm_may_lower_memory(const struct slurm_job *job, bool was_cut_short);
