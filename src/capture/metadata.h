/* The description of the machine and the scheduler. The environment as a whole is never recorded. */
#pragma once

#include "base/buffer.h"
#include "model/records.h"

struct host_name {
    char text[256];
};

struct host_name metadata_host_name(void);
/* Fills a record that is new. */
void metadata_read_host(struct host_record *host, const char *procfs);
/* Starts `scheduler`, with the scheduler's name, the job's id and, under Slurm, its request. Outside a scheduler's job
 * it does not exist. */
void metadata_read_scheduler(struct scheduler *scheduler);
/* BRIDGE */
json_t *record_of_host(const char *procfs);
json_t *metadata_scheduler(void);
/* Replaces this process's variables that describe a Slurm job with those among another's `variables`. */
void metadata_adopt_slurm_job(const struct buffer *variables);
