/* One cell of a log, as a number in its metric's unit. */
#pragma once

#include "formats/gpu_log/fields.h"

enum cell_status {
    CELL_READ,
    CELL_ABSENT, /* Empty, N/A or the like. */
    CELL_BAD,
    CELL_AMBIGUOUS,
};

struct cell_value {
    enum cell_status status;
    double value;
    const char *problem; /* Completes "'CELL' ...". Static text. */
};

bool log_cell_is_absent(const char *cell);
/* The table's separator tells what a comma or a point in a number can mean. */
struct cell_value log_read_value(const char *cell, const struct log_column *column, char separator);
