/* The pace of a log's samples, as its first rows show it. */
#pragma once

#include "import/gpu_log/rows.h"

struct log_pace {
    double interval;      /* This is the usual time between a GPU's samples, or NAN. */
    double rows_per_time; /* It is above 1 where the samples came faster than the times can show. */
    size_t missed_rows;   /* So many of those came before the log began, within its first time. */
};

bool log_is_same_gpu(const struct log_identity *a, const struct log_identity *b);
bool log_names_a_gpu(const struct log_identity *gpu);
/* Returns whether every sample has a line with its time above it, as a loop with `date` writes it. */
bool log_has_date_for_each_sample(const struct log_row *rows, size_t count);
/* The rows have times and name their GPUs. Fails where rows that seem one GPU's may be those of several. */
int log_find_pace(struct log_pace *pace, const struct log_row *rows, size_t count, const struct log_rows *source,
                  double resolution, struct error *err);
