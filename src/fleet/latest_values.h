/* The latest value of each of one machine's series, with its age, and the machine's records. */
#pragma once

#include "base/memory.h"
#include "model/metric.h"
#include "model/records.h"

struct series_value {
    char *entity;
    double value, time; /* Times are monotonic. */
    double rate;        /* A counter rises by this much a second. It is NAN until two readings are far enough apart. */
    double base_value, base_time; /* The next rate counts from this reading. */
};

struct latest_values {
    ARRAY(struct series_value) series[METRIC_COUNT];
    struct records records;
    char *host;         /* It is NULL for a recording, whose run record names the host. */
    double sampled;     /* The machine was last read at this time. It is NAN before the first sample. */
    double now;         /* Ages count from this moment. */
    double stale_after; /* A value is unknown beyond this age, to which its metric's pace is added. */
    double rate_span;   /* A rate is taken over at least this time. */
};

/* Returns the age at which a series that is sampled at this interval becomes stale. */
double latest_values_stale_after(double interval);
void latest_values_init(struct latest_values *latest, double stale_after, double rate_span);
void latest_values_free(struct latest_values *latest);

/* Returns the place of a series among those of its metric, and adds it if it is new. The place stays valid. */
size_t latest_values_place(struct latest_values *latest, enum metric_id metric, const char *entity);
void latest_values_set(struct latest_values *latest, enum metric_id metric, size_t place, double value, double time);

bool latest_values_is_fresh(const struct latest_values *latest, enum metric_id metric,
                            const struct series_value *series);
/* These give NAN for a series that is absent or stale. */
double latest_values_value(const struct latest_values *latest, enum metric_id metric, const char *entity);
double latest_values_rate(const struct latest_values *latest, enum metric_id metric, const char *entity);
double latest_values_cpu_percent(const struct latest_values *latest);
