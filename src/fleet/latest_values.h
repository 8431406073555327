/* The latest value of each of one machine's series, with its age, and the machine's records. */
#pragma once

#include "base/memory.h"
#include "model/metric.h"

#include <jansson.h>
#include <stdbool.h>

struct level {
    char *entity;
    double value, time; /* Times are monotonic. */
    double rate;        /* Of a counter, a second. NAN until two readings are far enough apart. */
    double mark_value, mark_time;
};

struct latest_values {
    ARRAY(struct level) levels[METRIC_COUNT];
    json_t *records;
    double sampled;     /* When the machine was last read, or NAN. */
    double now;         /* The moment from which ages count. */
    double stale_after; /* The age beyond which a value is unknown. A metric's pace is added to it. */
    double rate_span;   /* The least time over which a rate is taken. */
};

/* For series that are sampled at this interval. */
double latest_values_stale_after(double interval);
void latest_values_init(struct latest_values *latest_values, double stale_after, double rate_span);
void latest_values_free(struct latest_values *latest_values);

/* The place of a series among its metric's levels, which stays valid. */
size_t latest_values_place(struct latest_values *latest_values, enum metric_id metric, const char *entity);
void latest_values_set(struct latest_values *latest_values, enum metric_id metric, size_t place, double value,
                       double time);

bool latest_values_is_fresh(const struct latest_values *latest_values, enum metric_id metric,
                            const struct level *level);
/* Both are NAN for a series that is absent or stale. */
double latest_values_value(const struct latest_values *latest_values, enum metric_id metric, const char *entity);
double latest_values_rate(const struct latest_values *latest_values, enum metric_id metric, const char *entity);
