/* One screen of a live view, apart from how it is drawn: a title, notes and tables. */
#pragma once

#include "base/memory.h"
#include "base/units.h"
#include "tui/history.h"

#define MAX_COLUMNS 14

enum column_kind {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_BAR, /* It has a bar, and a number beside it. */
    COLUMN_HISTORY,
};

struct column {
    const char *heading; /* NULL ends the list. */
    enum column_kind kind;
    int drop_order; /* A narrow terminal drops the highest first, and never drops 0. */
    bool ascending; /* Its numbers are names, so the lowest comes first. */
};

struct cell {
    char text[64]; /* It is printable. */
    double value;  /* The cell sorts by this, and NAN comes last. */
    double share;  /* A bar is filled to this share. */
    bool is_alarming;
};

struct row {
    struct cell cells[MAX_COLUMNS];
    size_t filled;
    struct history history; /* Its values are shares of the full height. */
    size_t place;           /* The row had this place before sorting. */
};

/* The sheets of one view have the same tables in the same order, though any may be empty. */
struct grid {
    const char *name; /* It says what the rows are. The meters have none, and have no headings or sorting. */
    const struct column *columns;
    size_t first_sorted_by;
    ARRAY(struct row) rows;
};

#define MAX_GRIDS 5

struct sheet {
    char *title;
    ARRAY(char *) notes;
    struct grid grids[MAX_GRIDS];
    size_t grid_count;
};

void sheet_note(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2);
struct grid *sheet_add_grid(struct sheet *sheet, const char *name, const struct column *columns, size_t sorted_by);
void sheet_free(struct sheet *sheet);

struct row *grid_add_row(struct grid *grid);
/* Sorts in the column's natural order, or against it. */
void grid_sort(struct grid *grid, size_t column, bool reversed);

/* Each fills the row's next cell. What is NULL or NAN shows as "-". */
struct cell *put_text(struct row *row, const char *text);
struct cell *put_number(struct row *row, double value, const char *format, ...) PRINTF_LIKE(3);
struct cell *put_bytes(struct row *row, double bytes);
void put_rate(struct row *row, double bytes_a_second);
void put_percent_bar(struct row *row, double percent);
void put_memory_bar(struct row *row, double used, double total);
void put_history(struct row *row, struct history history, double ceiling);
