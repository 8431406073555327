/* What samples.c and blocks.c know of a log while they read it. */
#pragma once

#include "import/gpu_log/pace.h"
#include "import/gpu_log/turns.h"

struct log_gpu {
    struct log_identity identity;
    char key[80]; /* This is its UUID, or a key that is made up. */
    size_t samples;
    /* These describe its latest sample. */
    double seconds, written_seconds, step;
    size_t equal_steps; /* A long step has come again so many times in a row. */
    uint64_t fields;
    size_t place_in_time; /* So many samples before it have the same written time. */
    /* These describe the rows since then, which went back in time. */
    size_t earlier_rows;
    long first_earlier_line;
    double most_seconds_back;
};

struct log_samples {
    struct log_rows rows;
    /* The first rows show how the log was sampled. Rows that do not name their GPUs go on in such blocks. */
    ARRAY(struct log_row) block;
    size_t rows_given;
    size_t rows_held; /* They start a turn that the next block ends, and lie after the block's last row. */
    bool is_at_end;
    ARRAY(struct log_gpu) gpus;
    size_t last_gpu;

    bool has_times, names_gpus, interval_is_assumed;
    bool is_one_moment;            /* No GPU has a second sample. */
    bool interval_is_counted;      /* The energy counters show it. */
    const struct log_clock *clock; /* This is the rows' own clock, or that of the dates above them. */
    double origin;                 /* The log starts at this time on that clock. */
    double latest_time, last_clock_change;
    double summer_seconds; /* The clock has been put forward by this much since the start. */
    struct log_pace pace;
    double longest_step; /* A longer one is a gap. */
    struct log_turns turns;
    struct parse_error repeated_times, changed_names, clock_changes, unclear_clock_changes;
};
