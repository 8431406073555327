/* Turns the results in a job's table into records. A series would round them. */
#pragma once

#include "marks/table.h"
#include "sensors/sensor.h"

struct recorded_result {
    double value;
    double writes, next_write;
};

/* It is empty when zeroed. Its items have the same indexes as in the table. */
struct recorded_results {
    struct recorded_result *items;
    size_t count, capacity;
};

void mark_results_read(struct recorded_results *recorded, const struct mark_results *results, struct sensing *sensing);
