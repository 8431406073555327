/* Reads the logs of nvidia-smi and its like. docs/gpu-logs.md lists the forms. */
#pragma once

#include "import/import.h"

int gpu_log_check_columns(const char *columns, struct error *err);
bool gpu_log_owns(struct import_file *file);
/* Adds one node. */
int gpu_log_load(struct run *run, struct import_file *file, struct error *err);
/* If the file is a table of numbers whose columns have no known names, sets an error that says so and returns true. */
bool gpu_log_explain_unnamed_table(const struct import_file *file, struct error *err);

typedef void gpu_log_visitor(void *context, double seconds, enum metric_id metric, const char *gpu, double value);
/* Reads the file of a node that gpu_log_load added once more, and gives every reading. */
int gpu_log_replay(const struct node *node, gpu_log_visitor *visit, void *context, struct error *err);
