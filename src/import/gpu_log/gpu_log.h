/* Reads the logs of nvidia-smi and its like. docs/gpu-logs.md lists the forms. */
#pragma once

#include "import/import.h"

int gpu_log_check_columns(const char *columns, struct error *err);
bool gpu_log_owns(struct import_file *file);
/* Adds one node. */
int gpu_log_load(struct run *run, struct import_file *file, struct error *err);
/* If the file is a table of numbers whose columns have no known names, sets an error that says so and returns true. */
bool gpu_log_explain_unnamed_table(const struct import_file *file, struct error *err);
