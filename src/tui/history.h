/* The short histories of a board's series: those of CPU use, memory and GPU use. */
#pragma once

#include "fleet/latest_values.h"

#include <stdint.h>

#define HISTORY_LENGTH 120

/* Oldest first. NAN is a gap. */
struct history {
    float values[HISTORY_LENGTH];
};

struct trail {
    struct history history;
    double slot; /* The time of its last value, in steps. */
};

struct trails {
    ARRAY(struct trail) of[METRIC_COUNT]; /* In the order of the board's levels. */
    double step;                          /* Seconds a value. */
};

/* Notes the board as it is at its `now`: gauges, and the rates of counters. */
void trails_note(struct trails *trails, const struct latest_values *latest_values);
/* Adds a series' history, up to the board's `now`, to a sum. */
void trails_add(struct history *sum, const struct trails *trails, const struct latest_values *latest_values,
                enum metric_id metric, const char *entity);
struct history trails_get(const struct trails *trails, const struct latest_values *latest_values, enum metric_id metric,
                          const char *entity);
void trails_free(struct trails *trails);
struct history history_empty(void);
