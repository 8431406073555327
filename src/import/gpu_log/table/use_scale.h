/* GPUtil and others give use as a share of 1, and nvidia-smi gives whole percents. Without a unit, only the values show
 * which it is. */
#pragma once

#include "import/gpu_log/rows.h"
#include "import/gpu_log/table/layout.h"

/* A zeroed struct is the start. */
struct log_use_scale {
    double most_use;
    long fractional_line; /* This is the first line with a use between 0 and 1 that has no unit. */
};

/* `cells` are those that the row was read from. */
void log_watch_use(struct log_use_scale *scale, const struct log_rows *rows, const struct log_row *row,
                   const struct log_layout *layout, const struct cells *cells);
/* Call this at the end of the log. It fails if the use may be on either scale. `advice` is static text. */
int log_check_use(const struct log_use_scale *scale, const struct log_rows *rows, const char *advice,
                  struct error *err);
