/* What a sensor's samples mean. */
#pragma once

#include "compat/perun/files/tree.h"

/* Returns the type of the metric that is the sensor's mean, such as "power" or "gpu_mem", or NULL if there is none. */
const char *perun_sensor_quantity(const struct perun_node *sensor);
/* Says whether its values count joules or bytes, as up to perun 0.6 and 0.9, and are no rates. */
bool perun_sensor_counts(const struct perun_node *sensor);

/* These samples are in seconds and plain units, with a counter as its rate. A level stands for the time since the one
 * before. */
struct perun_levels {
    double *times, *levels;
    double *integrals; /* They count from the first sample. */
    size_t count;
};

/* Leaves out samples that are unknown, negative or out of order. */
struct perun_levels perun_sensor_levels(const struct perun_node *sensor);
/* The mean is weighted by time, and is NAN without samples. Outside the samples, the nearest one holds. */
double perun_levels_mean(const struct perun_levels *levels, double from, double to);
void perun_levels_free(struct perun_levels *levels);

/* The ranks are sorted, and each is there once. */
struct perun_ranks {
    long *items;
    size_t count, capacity;
};

/* The caller frees the items. */
struct perun_ranks perun_host_ranks(const struct perun_node *host);
bool perun_ranks_have(const struct perun_ranks *ranks, long rank);
