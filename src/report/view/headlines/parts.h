/* Each of these adds its lines, as far as the summary has their figures. */
#pragma once

#include "report/view/headlines/headline.h"

void headlines_add_ranks(struct headlines *lines, const struct summary *summary);
void headlines_add_rounds(struct headlines *lines, const struct summary *summary);
void headlines_add_machine(struct headlines *lines, const struct summary *summary);
void headlines_add_cpu(struct headlines *lines, const struct summary *summary);
void headlines_add_memory(struct headlines *lines, const struct summary *summary);
void headlines_add_gpus(struct headlines *lines, const struct summary *summary);
void headlines_add_io(struct headlines *lines, const struct summary *summary);
void headlines_add_cluster_traffic(struct headlines *lines, const struct summary *summary);
void headlines_add_energy(struct headlines *lines, const struct summary *summary);
void headlines_add_stated_totals(struct headlines *lines, const struct summary *summary);
void headlines_add_marks(struct headlines *lines, const struct summary *summary);
void headlines_add_programs(struct headlines *lines, const struct summary *summary);
void headlines_add_left_running(struct headlines *lines, const struct summary *summary);
void headlines_add_slurm(struct headlines *lines, const struct summary *summary);
