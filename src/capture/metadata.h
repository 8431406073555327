/* The description of the machine and the scheduler. The environment as a whole is never recorded. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

struct host_name {
    char text[256];
};

struct host_name metadata_host_name(void);
json_t *record_of_host(const char *procfs);
/* Returns the scheduler's name, the job's id and, under Slurm, its request. Returns null outside a scheduler's job. */
json_t *metadata_scheduler(void);
/* Replaces this process's variables that describe a Slurm job with those among another's `variables`. */
void metadata_adopt_slurm_job(const struct buffer *variables);
