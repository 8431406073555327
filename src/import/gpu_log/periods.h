/* Finds readings that repeat every few rows. One GPU's row is most like the next, but where several take turns, it is
 * most like the one that is a turn later. */
#pragma once

#include "import/gpu_log/rows.h"

#define MAX_GPUS_IN_A_TURN 16

/* A period is stronger evidence of several GPUs the less a job can change the readings that show it. */
enum period_evidence {
    PERIOD_IN_RATINGS, /* These are names, sizes and limits. */
    PERIOD_IN_LEVELS,  /* This adds memory and temperature. */
    PERIOD_IN_WORK,    /* This adds use and power. */
};

enum row_likeness {
    ROWS_ARE_EQUAL,
    ROWS_REPEAT, /* Each is like the one that is a period later, and unlike the next. */
    ROWS_GO_ON,  /* Each is more like the next. */
    ROWS_UNCLEAR,
};

/* Returns the number of rows after which clearly different readings repeat, or 1. */
int log_find_period(const struct log_row *rows, size_t count, enum period_evidence evidence);
/* Does the same for levels, where the rows of a period are also unevenly spaced in time, as one GPU's would not be. */
int log_find_uneven_period(const struct log_row *rows, size_t count);
/*
 * Returns whether the period is more than a job on one GPU could cause: a rating shows it, or a large swing and a
 * second reading.
 */
bool log_period_is_sure(const struct log_row *rows, size_t count, size_t period);
/* Here the smallest differences count, so something else must speak for the period. */
enum row_likeness log_compare_at_period(const struct log_row *rows, size_t count, size_t period);
/* Sorts the values, and returns the one below which that share of them lies, or NAN. */
double log_quantile(double *values, size_t count, double share);
