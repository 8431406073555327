/* What one of perun's hosts gives our model. */
#pragma once

#include "compat/perun/files/sensor.h"
#include "model/metric.h"
#include "model/records.h"

#define PERUN_SENSOR_NAME "perun"

struct host_series {
    enum metric_id metric;
    char *entity;
    struct perun_levels samples; /* `levels` holds our values: for a counter, its totals. */
    bool are_moments;            /* Each is of an instant, and not of the time since the one before. */
};

struct host_view {
    ARRAY(struct host_series) series;
    struct records records; /* It has those of the host and its GPUs. */
};

struct host_view perun_view_host(const struct perun_node *run, const struct perun_node *round,
                                 const struct perun_node *host);
void host_view_free(struct host_view *view);
