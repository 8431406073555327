/* One line of a table, split into cells. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>

/* In the order in which they are tried. A space stands for any run of blanks. */
#define CELL_SEPARATORS ";\t,| "

struct cells {
    char **items;
    size_t count, capacity;
    struct buffer text;
};

/* Cells lose their quotes and outer blanks. They last until the next call. */
void cells_split(struct cells *cells, const char *line, char separator);
/* Not counting the empty cells at the end, which spreadsheets add. */
size_t cells_filled(const struct cells *cells);
/* How many start with a digit, as no column's name does. */
size_t cells_numeric(const struct cells *cells);
void cells_free(struct cells *cells);
