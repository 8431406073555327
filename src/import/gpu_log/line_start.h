/*
 * The text that stands before a row that is known by its own words: a time, a launcher's label, or the job's unended
 * line.
 */
#pragma once

#include "import/gpu_log/labels.h"

/* This holds what the starts of earlier rows have shown. A zeroed struct is the start. */
struct log_line_starts {
    long count;
    struct parse_error unread; /* These look like a time, but are none. */
    struct log_label label;    /* This is the label of the row before. */
    bool lacked_label, lacked_time;
};

/*
 * Returns whether `start` holds at most a label and a time, or goes on from a time, as a script writes it before each
 * row.
 */
bool log_line_start_is_of_a_script(const struct log_rows *rows, const char *start);
/* Gives the row the time and the host that `start` has. Returns 0 or -1. */
int log_read_line_start(struct log_rows *rows, struct log_line_starts *starts, const char *start, struct log_row *row,
                        struct error *err);
/* Call this at the end of the log. It fails if most rows had a time that cannot be read. */
int log_check_line_starts(const struct log_rows *rows, const struct log_line_starts *starts, struct error *err);
