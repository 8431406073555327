/* A plan as sbatch's options, in the forms that the job's own request has. */
#pragma once

#include "analysis/slurm/plan.h"

/* Makes the plan, and gives its parts their options. The caller frees `replaced_options`. */
struct slurm_plan slurm_plan_options(const struct slurm_job *job, const struct slurm_wanted *wanted);
