/* One cell of a log, as a number in its metric's unit. */
#pragma once

#include "import/cells.h"
#include "import/gpu_log/fields.h"

/* The table's separator tells what a comma or a point in a number can mean. */
struct cell_value log_read_value(const char *cell, const struct log_column *column, char separator);

/* This says how a number in the column's own unit becomes its metric's value, and which values are possible. */
struct log_scale {
    const char *unit;
    double factor, offset;
    double least, most;
};

/* The column holds neither switches nor masks. */
struct log_scale log_scale_of(const struct log_column *column);

/* Returns what follows `unit`, which is in lower case, at the start of `text`, or NULL if it does not stand there. */
static inline const char *log_after_unit(const char *text, const char *unit)
{
    for (; *unit; unit++, text++)
        if (*text < '%' || (*text | ('a' - 'A')) != *unit)
            return NULL;
    return text;
}
