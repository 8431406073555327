/* One metric of one entity over a run, in bounded memory: exact totals, and at most SERIES_BUCKETS buckets.
 * A gauge's level stands for the time since its last reading. A counter is kept as its rate, per second.
 * Times are seconds since the job started. */
#pragma once

#include "base/memory.h"
#include "model/metric.h"
#include "model/pauses.h"

#include <stdbool.h>

#define SERIES_BUCKETS 1200
#define SERIES_FINEST_SECONDS 0.1

struct bucket {
    float minimum, maximum;
    float mean;
    float seconds; /* The readings cover this much of the bucket. */
};

/* These describe some stretch of time. Where nothing was read, `seconds` is 0 and the rest NAN. */
struct stats {
    double minimum, maximum, mean;
    double seconds;
};

/* These are the latest steps, which lie within the last bucket and are not yet added to it. In a long log that is
 * nearly all. */
struct moments {
    double from, until; /* The second is the bucket's end, or 0 if no step may wait here. */
    double twice_integral;
    double minimum, maximum;
};

struct series {
    enum metric_id metric;
    char *entity;
    size_t next; /* The node's next series of this metric has this place, from 1. It is 0 for the last. */
    bool is_counter;
    bool is_behind;      /* Its buckets end at `rate_time`, and the readings since then were all the same. */
    double longest_step; /* Readings further apart than this have a gap between them. */

    size_t count;
    double first_time, first_value;
    double last_time, last_value;
    double minimum, maximum;
    double integral, covered_seconds;

    double rate_time, rate_value; /* The counter's next rate is measured from here. */
    struct moments moments;
    double bucket_seconds;
    size_t most_buckets; /* It is SERIES_BUCKETS, unless it is lowered before the first reading. */
    ARRAY(struct bucket) buckets;
    struct pause_counter *pauses; /* It is the node's if this is the use of a GPU's engine, and otherwise NULL. */
};

struct series *series_new(enum metric_id metric, const char *entity, double interval);
void series_free(struct series *series);
/* Ignores a reading that is older than the last, or impossible. */
void series_add(struct series *series, double time, double value);
/* Adds a level that was read at a moment, and stands for the time nearest to it. Means then follow the trapezoid rule.
 * Call series_end_moments before using more than `count` and the last reading. */
void series_add_moment(struct series *series, double time, double value);
void series_end_moments(struct series *series);

/* Does as series_add, but repeats of a value, which are half of all readings, reach the buckets only with the next
 * change. Call series_catch_up before using more than `count` and the last reading. */
void series_add_lazily(struct series *series, double time, double value);
void series_catch_up(struct series *series);
/* Starts with the buckets that so long a run ends with, to spare finer ones. Call this before the first reading. */
void series_expect(struct series *series, double seconds);
/* Halves the number of its buckets. */
void series_widen(struct series *series);

static inline void bucket_merge(struct bucket *into, struct bucket other)
{
    if (other.seconds <= 0)
        return;
    if (into->seconds <= 0) {
        *into = other;
        return;
    }
    into->minimum = other.minimum < into->minimum ? other.minimum : into->minimum;
    into->maximum = other.maximum > into->maximum ? other.maximum : into->maximum;
    into->seconds += other.seconds;
    into->mean += (other.mean - into->mean) * other.seconds / into->seconds;
}

/* These take NULL or an empty series, and then give NAN. */
double series_total(const struct series *series);
double series_mean(const struct series *series);
double series_peak(const struct series *series);
struct stats series_between(const struct series *series, double from, double to);
