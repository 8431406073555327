/* The short histories of a machine's CPU use, memory and GPU use. */
#pragma once

#include "fleet/latest_values.h"

#include <stdint.h>

#define HISTORY_LENGTH 120

/* The oldest value comes first. NAN is a gap. */
struct history {
    float values[HISTORY_LENGTH];
};

struct series_history {
    struct history history;
    double slot; /* Its last value has this time, counted in steps. */
};

struct histories {
    ARRAY(struct series_history) of[METRIC_COUNT]; /* They are in the order of the latest values. */
    double step;                                   /* A value stands for this many seconds. */
};

/* Notes the gauges, and the rates of the counters, as they are at `now`. */
void histories_note(struct histories *histories, const struct latest_values *latest);
/* Adds a series' history, up to `now`, to a sum. */
void histories_add(struct history *sum, const struct histories *histories, const struct latest_values *latest,
                   enum metric_id metric, const char *entity);
struct history histories_get(const struct histories *histories, const struct latest_values *latest,
                             enum metric_id metric, const char *entity);
void histories_free(struct histories *histories);
struct history history_empty(void);
