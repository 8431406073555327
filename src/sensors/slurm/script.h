/* Some of sbatch's options leave the same trace in the job as others, yet it refuses them side by side. Only the job's
 * script and command line show which was written, and only they show --signal. */
#pragma once

#include "model/records.h"

/* Adds "written_options" and "signal_lead_seconds" to the record of this answer of `scontrol show job`, if the job has
 * such options. */
void slurm_read_script(const char *answer, struct slurm_record *record);
