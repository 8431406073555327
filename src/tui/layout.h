/* Fits a sheet's tables into a terminal. */
#pragma once

#include "tui/sheet.h"

#define COLUMN_GAP 2

struct widths {
    int whole[MAX_COLUMNS]; /* A column that is left out has 0. */
    int bar;                /* The bar itself takes this part of its column. */
};

/* `kept` is the column that the table is sorted by. */
struct widths layout_columns(const struct grid *grid, size_t kept, int width);
/* Shares `lines` out among the named tables, as the number of rows of each. Each takes two more, or is left out. */
void layout_rows(const struct sheet *sheet, size_t focus, int lines, int *rows);
