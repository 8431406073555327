/* The time between the rows of a log without times, as its energy counters show it. */
#pragma once

#include "import/gpu_log/rows.h"

/* A counter's rise over the power is a time. Gives NAN unless that is clearly not `assumed`. */
double log_counted_interval(const struct log_row *rows, size_t count, double assumed);
