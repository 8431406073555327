/* One cell of a log, as a number in its metric's unit. */
#pragma once

#include "import/cells.h"
#include "import/gpu_log/fields.h"

/* The table's separator tells what a comma or a point in a number can mean. */
struct cell_value log_read_value(const char *cell, const struct log_column *column, char separator);
