/* A log as samples: each row with its GPU and its time since the start. It holds only the first rows in memory. */
#pragma once

#include "formats/gpu_log/gpu_log.h"
#include "formats/gpu_log/rhythm.h"

struct log_gpu {
    struct log_identity identity;
    char key[80]; /* Its UUID, or one that is made up. */
    size_t samples;
    double seconds; /* Of its latest sample. */
};

struct log_sample {
    size_t gpu; /* Its position in `gpus`. */
    double seconds;
    double step; /* Since that GPU's sample before, or 0. */
    struct log_row row;
};

struct log_samples {
    struct log_rows rows;
    ARRAY(struct log_row) first_rows;
    size_t first_rows_given;
    ARRAY(struct log_gpu) gpus;

    bool has_times, names_gpus, interval_is_assumed;
    double origin; /* On the log's clock. */
    double interval;
    struct log_turns turns;
    int place_in_turn;
    double time_before;
    struct flaw repeated_times, changed_names;
};

/* `first_line` is the one that the caller has already taken from `lines`, or NULL. Close it after a failure too. */
int log_samples_open(struct log_samples *log, struct line_reader *lines, const char *first_line, const char *name,
                     const struct gpu_log_options *options, struct error *err);
/* Returns 1, 0 at the end, or -1. */
int log_samples_next(struct log_samples *log, struct log_sample *sample, struct error *err);
void log_samples_close(struct log_samples *log);
