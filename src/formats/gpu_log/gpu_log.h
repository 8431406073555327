/* Reads the logs of nvidia-smi --query-gpu and nvidia-smi dmon. docs/gpu-logs.md lists the forms. */
#pragma once

#include "base/lines.h"
#include "model/run.h"

/* What a log may not say itself. A zeroed struct gives nothing. */
struct gpu_log_options {
    const char *columns; /* Names between commas, in place of the header's. */
    double interval;     /* Seconds between samples. */
};

int gpu_log_check_columns(const char *columns, struct error *err);
/* Adds one node. `first_line` is the one that the caller has already taken from `lines`. */
int gpu_log_load(struct run *run, const char *path, struct line_reader *lines, const char *first_line,
                 const struct gpu_log_options *options, struct error *err);

typedef void gpu_log_visitor(void *context, double seconds, enum metric_id metric, const char *gpu, double value);
/* Reads the file of a node that gpu_log_load added once more, and gives every reading. */
int gpu_log_replay(const struct node *node, gpu_log_visitor *visit, void *context, struct error *err);
