/* What targets.c needs of target_process.c, which has the functions of targets.h that concern one process. */
#pragma once

#include "profile/targets.h"

struct target_process *target_process_new(struct targets *targets, const struct job_process *found);
void target_process_free(struct targets *targets, struct target_process *process);
