/* What the first rows of a log show about how it was sampled. */
#pragma once

#include "formats/gpu_log/rows.h"

/* nvidia-smi writes a row for each GPU and then pauses, so GPUs can be told apart even where rows do not name them. */
struct log_turns {
    int gpus;
    double pause_seconds; /* A longer step starts a turn. NAN where a header does. */
};

struct log_turns log_find_turns(const struct log_row *rows, size_t count);
bool log_starts_turn(const struct log_turns *turns, const struct log_row *row, double time_before);
/* The value below which that share of them lies, or NAN. Sorts them. */
double log_quantile(double *values, size_t count, double share);
