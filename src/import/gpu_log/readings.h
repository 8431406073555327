/* Turns the rows of a log into the model's metrics and records. */
#pragma once

#include "import/gpu_log/samples.h"
#include "model/run.h"

/* This counts from the log's start, and is made of the driver's own counter or of a power. */
struct log_total {
    bool has_started;
    double total;
    double last_value, last_seconds;
    double largest_rise;
    double skipped_rise; /* This is the last rise, if it was left out. */
};

/* This holds what one GPU's rows have given. A zeroed struct is the start. */
struct log_readings {
    struct series *series[LOG_FIELD_COUNT];
    struct log_total totals[LOG_FIELD_COUNT];
    /* A long step between two readings can be bridged, but the first and the last stand for no more time than this. */
    double longest_edge;
    uint64_t levels; /* It has a bit for each field that is a level and has its series. */
    /*
     * This is the largest value of each field that is no metric, or 0. That of the free memory includes the used
     * memory.
     */
    double most[LOG_FIELD_COUNT];
};

void log_readings_add(struct log_readings *readings, struct node *node, const struct log_samples *log,
                      const struct log_sample *sample);
/* Adds the GPU's record to the node, once all rows are read. */
void log_readings_describe(const struct log_readings *readings, struct node *node, const struct log_samples *log,
                           const struct log_gpu *gpu, int index);
/* Gives what log_readings_add added to the node. */
void log_readings_visit(struct log_readings *readings, const struct log_samples *log, const struct log_sample *sample,
                        const struct node *node, sample_visitor *visit, void *context);
