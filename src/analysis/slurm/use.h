/* What the job used, in the terms of a request. */
#pragma once

#include "analysis/slurm/request.h"

void slurm_put_use(struct slurm_amounts *used, const struct slurm_job *job);
struct figure slurm_node_memory_used(const struct slurm_job *job);
/* Gives how many tasks would fill the fullest node's peak, if all were like those that needed most. It may be INFINITY.
 */
double slurm_tasks_sharing_peak(const struct slurm_job *job);
/* Gives the most GPUs that the job may have used on one node. */
double slurm_most_gpus_on_node(const struct slurm_job *job);
