/* Turns the rows of a log into the model's metrics and records. */
#pragma once

#include "import/gpu_log/gpu_log.h"
#include "import/gpu_log/samples.h"

/* What one GPU's rows have given. A zeroed struct is the start. */
struct log_readings {
    struct series *series[LOG_FIELD_COUNT];
    double total_bytes, used_and_free_bytes, top_clock, default_limit; /* 0 if unknown. */
};

void log_readings_add(struct log_readings *readings, struct node *node, const struct log_samples *log,
                      const struct log_sample *sample);
/* Adds the GPU's record to the node, once all rows are read. */
void log_readings_describe(const struct log_readings *readings, struct node *node, const struct log_samples *log,
                           const struct log_gpu *gpu, int index);
/* Gives what log_readings_add would add. */
void log_readings_visit(const struct log_samples *log, const struct log_sample *sample, gpu_log_visitor *visit,
                        void *context);
