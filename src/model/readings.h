/* The latest value of each series, where sensors put them and consumers take them. */
#pragma once

#include "base/memory.h"
#include "model/metric.h"
#include "model/records.h"

#include <stdbool.h>
#include <stdint.h>

#define MAX_SERIES 262144

struct reading {
    enum metric_id metric;
    char *entity;
    double value;
    bool fresh; /* It has been set since the last readings_settle. */
    bool has_raw;
    uint64_t raw; /* This is the counter as its source last showed it. */
};

/* The job's sensor tells later ones this about the processes that have ended, other than the ranks' commands. */
struct job_ends {
    bool is_known;
    /* These two are totals: of the sizes last seen, and of the intervals in which any process ended. */
    double bytes, intervals;
    double remaining_bytes, largest_process_bytes; /* Only living processes count here. */
    double written_bytes;                          /* This total includes what went to files in memory. */
};

/* A killed process is gone only once the kernel has freed its memory. */
static inline double seconds_to_end_after_kill(double resident_bytes)
{
    return 0.5 + (resident_bytes > 0 ? resident_bytes / 2e9 : 0);
}

struct readings {
    ARRAY(struct reading) series;
    struct records records; /* Sensors put their records here, until they are taken. */
    struct job_ends job_ends;

    struct text_index numbers[METRIC_COUNT]; /* These give a series' number by its entity. */
    bool has_overflowed;
};

/* Returns the number of a series, which stays valid. Sensors look it up once.
 * Beyond MAX_SERIES it is -1, which is ignored, and a record of trouble says so. */
int readings_series(struct readings *readings, enum metric_id metric, const char *entity);
void readings_set(struct readings *readings, int series, double value);
/* Adds the rise of a counter with any origin, times `scale`. A fall, as after a reset or a hotplug, adds nothing. */
void readings_count(struct readings *readings, int series, uint64_t raw, double scale);
/* Marks every value as taken, and drops the records. */
void readings_settle(struct readings *readings);
void readings_free(struct readings *readings);
