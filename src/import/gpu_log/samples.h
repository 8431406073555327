/* A log as samples: each row with its GPU and its time since the start. It holds only a block of rows in memory. */
#pragma once

#include "import/gpu_log/sample_state.h"

struct log_sample {
    size_t gpu; /* This is the GPU's position in `gpus`. */
    double seconds;
    double step;         /* This is the time since that GPU's sample before, or 0. */
    double longest_step; /* If `step` is longer, it is a gap. */
    struct log_row row;
};

/* Close it after a failure too. */
int log_samples_open(struct log_samples *log, const struct log_form *form, const struct import_file *file,
                     struct error *err);
/* Returns 1, 0 at the end, or -1. */
int log_samples_next(struct log_samples *log, struct log_sample *sample, struct error *err);
/*
 * Call this after log_samples_next. It gives the samples that go on at the log's pace, in `sample`, at a far lower
 * cost. None of them follows a gap or has a line number.
 */
void log_samples_read_steady(struct log_samples *log, struct log_sample *sample,
                             void (*add)(void *context, const struct log_sample *sample), void *context);
/* Returns whether more rows were skipped than strays, and more than that share of all. */
bool log_skips_over(const struct log_samples *log, double share);
void log_samples_close(struct log_samples *log);
