/* The counters that the kernel hands from a process to whoever reaps it. */
#pragma once

#include "model/metric.h"
#include "model/object.h"

#include <stdbool.h>

enum usage_field {
    USAGE_CPU,
    USAGE_USER,
    USAGE_SYSTEM,
    USAGE_MINOR_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_READ,
    USAGE_WRITTEN,
    USAGE_TOTAL_READ,
    USAGE_TOTAL_WRITTEN,
    USAGE_COUNT,
};

struct usage {
    double of[USAGE_COUNT];
};

enum metric_id usage_metric(enum usage_field field);

void usage_add(struct usage *sum, const struct usage *more);
/* Fills the four I/O fields from the text of /proc/PID/io. */
bool usage_parse_io(const char *text, struct usage *usage);
const struct object_type *usage_type(void);
