/* One line of a table, split into cells. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>

/* The separators are tried in this order. A space stands for any run of blanks. */
#define CELL_SEPARATORS ";\t,| "

struct cells {
    char **items;
    size_t count, capacity;
    struct buffer text;
};

enum cell_status {
    CELL_READ,
    CELL_ABSENT, /* The cell is empty, N/A or the like. */
    CELL_BAD,
    CELL_AMBIGUOUS,
};

struct cell_value {
    enum cell_status status;
    double value;
    const char *problem; /* This static text completes "'CELL' ...". */
};

/* Cells lose their quotes and outer blanks. They last until the next call. */
void cells_split(struct cells *cells, const char *line, char separator);
/* Returns true if the last cell is still open at the end of `line`, and so goes on in the next line. */
bool cells_end_within_quotes(const char *line, char separator);
/* Counts the cells without the empty ones at the end, which spreadsheets add. */
size_t cells_filled(const struct cells *cells);
/* Returns how many cells start with a digit, as no column's name does. */
size_t cells_numeric(const struct cells *cells);
void cells_free(struct cells *cells);

bool cell_is_absent(const char *cell);
/*
 * This judges the last cell of a line without an ending. It is cut if it has less after its whole number than the one
 * above ("56.1" under "56.12 W"), or where that has nothing there, if it is shorter.
 */
bool cell_seems_cut(const char *cell, const char *above);
/* `words` ends with NULL. Case does not matter. */
bool cell_is_one_of(const char *cell, const char *const *words);
