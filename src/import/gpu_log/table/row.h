/* Reads one GPU's cells of a table's row. */
#pragma once

#include "import/gpu_log/rows.h"
#include "import/gpu_log/table/line.h"

/* Returns 1 or -1. */
int table_row_read(struct log_rows *rows, const struct table_line *line, const struct log_layout *layout,
                   const struct log_group *group, struct log_row *row, struct error *err);
