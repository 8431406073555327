/* Finds the rows of a log among its titles, headers, comments and broken lines. */
#pragma once

#include "base/lines.h"
#include "formats/gpu_log/flaws.h"
#include "formats/gpu_log/layout.h"

struct log_table {
    struct line_reader *lines;
    const char *name;    /* For messages. */
    const char *pending; /* A line that the caller has already taken from `lines`, or NULL. */
    struct log_layout layout;
    bool has_given_columns;

    struct cells cells; /* The current row. */
    long line;
    bool follows_header;

    long rows;
    struct flaw skipped;
    struct flaw overruled;   /* Names in a header that --columns contradicts. */
    long cut_off_line;       /* Or 0. */
    struct buffer header;    /* The line that last was one. */
    struct buffer early_row; /* The first that came before the columns were known. */
    char last_cell[64];
};

/* Moves to the next row that has a cell for each column. Returns 1, 0 at the end, or -1. */
int log_table_next(struct log_table *table, struct error *err);
/* Leaves `lines` open. */
void log_table_free(struct log_table *table);
