/* The lines that a terminal showed, frame after frame, in a log that is a capture of watch. */
#pragma once

#include "import/gpu_log/rows.h"

struct log_capture;

/* Returns NULL unless a program in the file's head takes over the terminal. The caller closes the result. */
struct log_capture *log_capture_open(const struct import_file *file);
/* Stands in for log_rows_next_line. */
int log_capture_next_line(struct log_capture *capture, struct log_rows *rows, char **line, struct error *err);
void log_capture_close(struct log_capture *capture);
