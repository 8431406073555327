/* Tells CodeCarbon's lines from all others. Each function leaves the line's cells in `cells`. */
#pragma once

#include "import/codecarbon/columns.h"

/* Returns the separator with which the line is a header, or 0. */
char codecarbon_read_header(struct codecarbon_layout *layout, struct cells *cells, const char *line);
/* Returns the separator with which the line is a row, or 0. Rows that grep or tail has picked have no header. */
char codecarbon_separator_of_row(struct cells *cells, const char *line);
