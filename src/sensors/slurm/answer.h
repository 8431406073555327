/* Reads what `scontrol show` prints. Each function fills a record of the kind "slurm". It returns false, with nothing
 * added, if the text describes no such thing. */
#pragma once

#include "model/records.h"

#include <stdbool.h>

bool slurm_read_answer(const char *text, struct slurm_record *record);

/* These three fill the record of the limits. */
bool slurm_read_partition(const char *text, struct slurm_record *record);
bool slurm_read_node(const char *text, struct slurm_record *record);
bool slurm_read_config(const char *text, struct slurm_record *record);
