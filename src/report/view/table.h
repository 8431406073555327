/* A table of a page, as plain data. Each cell carries the quality of its value. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

enum detail_layout {
    DETAIL_LIST,      /* It has a row for each item, and no row has a label. */
    DETAIL_LONG_LIST, /* It is a list that should scroll. */
    DETAIL_SPREADS,   /* The label of each row carries the quality of all its cells. */
    DETAIL_GRID,      /* Both its rows and its columns have labels. */
    DETAIL_SHEET,     /* Each row has a label and one value. */
};

struct detail_cell {
    struct buffer text;
    struct caveat caveat; /* For an unknown value, its reason says why. */
    bool is_number, is_unknown;
    /* A quantity gets its text when its table is added, in the unit of the cells that it is compared with. */
    struct detail_quantity {
        enum unit unit; /* UNIT_NONE means that the cell has its text already. */
        double value;
        const char *currency;
    } quantity;
    const char *function_file; /* A cell that names a function borrows its file, which may be "". */
};

struct detail_row {
    char *label;
    struct caveat caveat;
    bool is_part; /* It is a part of a total in a row above. */
    ARRAY(struct detail_cell) cells;
};

struct detail_column {
    const char *heading;
    bool is_number;
};

/* Its anchor, title and headings are the program's own words, and never a user's. */
struct detail_table {
    enum detail_layout layout;
    const char *anchor, *title; /* A table that is a section of its own has these. The title may be NULL. */
    const char *caption;
    ARRAY(struct detail_column) columns;
    ARRAY(struct detail_row) rows;
    struct name_list notes;
};

struct detail_tables {
    struct detail_table *items;
    size_t count, capacity;
};

/* Copies the label, which is NULL in a list. */
struct detail_row *detail_table_add_row(struct detail_table *table, const char *label);
/* A value without a field is unknown. */
void detail_row_add_value(struct detail_row *row, struct value value, const char *currency);
void detail_row_add_quantity(struct detail_row *row, enum unit unit, double value);
/* Takes over a table, and drops it if it has no rows. The quantities of a kind get one unit: those of a list's column,
 * of a row of spreads, or of a whole grid, and all of a table's energies. */
void detail_tables_add(struct detail_tables *tables, struct detail_table *table);
void detail_tables_free(struct detail_tables *tables);
