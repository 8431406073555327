/* What stands before a row that is known by its own words: a time, a launcher's label, or the job's unended line. */
#pragma once

#include "import/gpu_log/rows.h"

/* Gives the row the time and the host that `start` has. Returns 1, 0 if it also has other text, or -1.
 * `unread` collects the starts that look like a time and are none. */
int log_read_line_start(struct log_rows *rows, struct log_row *row, const char *start, struct flaw *unread,
                        struct error *err);
/* At the end of the log: fails if most rows had such a start, since their times are then unknown. */
int log_check_line_starts(const struct log_rows *rows, const struct flaw *unread, struct error *err);
