/* The summary's "slurm" for people. Each of these adds nothing for a run outside Slurm. */
#pragma once

#include "report/headlines/headlines.h"

/* Continues a run's outcome: ", at Slurm's time limit". */
void slurm_append_cause(struct buffer *out, const json_t *summary);
/* Use against request. */
void headlines_add_slurm(struct headlines *lines, const json_t *summary);
/* Lines for a batch script, with their reasons as comments. */
void slurm_append_script(struct buffer *out, const json_t *summary);
void html_append_slurm(struct buffer *out, const json_t *summary);
