/* What a sensor's samples mean. */
#pragma once

#include "compat/perun/files/tree.h"

/* The type of the metric that is the sensor's mean, such as "power" or "gpu_mem". NULL if there is none. */
const char *perun_sensor_quantity(const struct perun_node *sensor);
/* Whether its values count joules or bytes, as up to perun 0.6 and 0.9, and are no rates. */
bool perun_sensor_counts(const struct perun_node *sensor);

/* Samples in seconds and plain units, with a counter as its rate. A level stands for the time since the one before. */
struct perun_levels {
    double *times, *levels;
    double *integrals; /* From the first sample. */
    size_t count;
};

/* Leaves out samples that are unknown, negative or out of order. */
struct perun_levels perun_sensor_levels(const struct perun_node *sensor);
/* Weighted by time. Outside the samples, the nearest holds. NAN without any. */
double perun_levels_mean(const struct perun_levels *levels, double from, double to);
void perun_levels_free(struct perun_levels *levels);

/* A host's ranks, as the keys of a new object. */
json_t *perun_host_ranks(const struct perun_node *host);
