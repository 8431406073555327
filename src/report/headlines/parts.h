/* What the files that make the headlines share. */
#pragma once

#include "report/headlines/headlines.h"

struct headline *headlines_add(struct headlines *lines, const char *label);
/* Returns the value, and has the line take on its quality. */
double headline_show(struct headline *line, struct figure figure);
/* Adds a comma, unless the line is still empty. */
void headline_separate(struct headline *line);
/* The mean power of all GPUs together. Their own means do not add up to it where they cover different times. */
struct figure headline_power_of_gpus(const json_t *summary);
void headline_append_signal(struct buffer *out, int number);
void headline_failed_rank(struct buffer *out, const json_t *summary);

/* Each adds its lines, as far as the summary has their figures. */
void headlines_add_ranks(struct headlines *lines, const json_t *summary);
void headlines_add_rounds(struct headlines *lines, const json_t *summary);
void headlines_add_machine(struct headlines *lines, const json_t *summary);
void headlines_add_cpu(struct headlines *lines, const json_t *summary);
void headlines_add_memory(struct headlines *lines, const json_t *summary);
void headlines_add_gpus(struct headlines *lines, const json_t *summary);
void headlines_add_io(struct headlines *lines, const json_t *summary);
void headlines_add_cluster_traffic(struct headlines *lines, const json_t *summary);
void headlines_add_energy(struct headlines *lines, const json_t *summary);
void headlines_add_stated_totals(struct headlines *lines, const json_t *summary);
void headlines_add_marks(struct headlines *lines, const json_t *summary);
void headlines_add_programs(struct headlines *lines, const json_t *summary);
void headlines_add_left_running(struct headlines *lines, const json_t *summary);
