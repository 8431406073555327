/* Our series under the ids that they have in perun's files, lists and live callbacks. */
#pragma once

#include "model/metric.h"
#include "model/records.h"

struct perun_source {
    char id[128];
    const char *backend, *device, *unit;
    /* perun's raw reading is our value, or its rate for each core, times `scale`. */
    double scale;
    bool is_rate;
};

/* Returns false if perun has no place for the series. `position` counts the metric's entities. */
bool perun_source_of(struct perun_source *source, enum metric_id metric, const char *entity, size_t position,
                     const struct records *records);
