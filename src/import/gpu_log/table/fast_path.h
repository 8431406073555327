/* Reads a row as nvidia-smi itself writes it, in one pass and without copying it. Nearly all rows are of this kind, and
 * the general way takes three times as long. */
#pragma once

#include "import/gpu_log/rows.h"
#include "import/gpu_log/table/layout.h"

struct plain_column;

/* This says what is to be done with each column. A zeroed struct reads no row. */
struct plain_table {
    struct plain_column *columns;
    size_t count;
    char separator;
    int index;           /* This is the GPU's index, where no column has it. */
    double unit_seconds; /* This is the unit of the column of times, or 0. */
};

/* Leaves the table empty for a layout that needs the general way. It borrows from the layout. */
void plain_table_plan(struct plain_table *table, const struct log_layout *layout);
/* Returns the row's last cell. For any line that is not plainly a good row it returns NULL, and leaves `row` dirty. */
const char *plain_table_read(struct plain_table *table, const char *line, struct log_clock *clock, struct log_row *row);
void plain_table_free(struct plain_table *table);
