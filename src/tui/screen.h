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

enum cell_quantity {
    QUANTITY_NONE,
    QUANTITY_BYTES,
    QUANTITY_RATE,
    QUANTITY_TIME,
};

struct cell {
    char text[64];               /* It is printable. */
    double value;                /* The cell sorts by this, and NAN comes last. */
    double share;                /* A bar is filled to this share. */
    double total;                /* Bytes are shown out of so many, if it is above 0. */
    enum cell_quantity quantity; /* A quantity gets its text from screen_write_quantities. */
    bool is_alarming;
};

struct row {
    struct cell cells[MAX_COLUMNS];
    size_t filled;
    struct history history; /* Its values are shares of the full height. */
    size_t place;           /* The row had this place before sorting. */
};

/* The screens of one view have the same tables in the same order, though any may be empty. */
struct grid {
    const char *name; /* It says what the rows are. The meters have none, and have no headings or sorting. */
    const struct column *columns;
    size_t first_sorted_by;
    ARRAY(struct row) rows;
};

#define MAX_GRIDS 5

struct top_screen {
    char *title;
    ARRAY(char *) notes;
    struct grid grids[MAX_GRIDS];
    size_t grid_count;
};

void screen_note(struct top_screen *screen, const char *format, ...) PRINTF_LIKE(2);
struct grid *screen_add_grid(struct top_screen *screen, const char *name, const struct column *columns,
                             size_t sorted_by);
/* Gives each column of sizes, rates or times one unit. Call it once all rows are filled. */
void screen_write_quantities(struct top_screen *screen);
void screen_free(struct top_screen *screen);

struct row *grid_add_row(struct grid *grid);
/* Sorts in the column's natural order, or against it. */
void grid_sort(struct grid *grid, size_t column, bool reversed);

/* Each fills the row's next cell. What is NULL or NAN shows as "-". */
struct cell *put_text(struct row *row, const char *text);
struct cell *put_number(struct row *row, double value, const char *format, ...) PRINTF_LIKE(3);
struct cell *put_bytes(struct row *row, double bytes);
void put_rate(struct row *row, double bytes_a_second);
void put_time(struct row *row, double seconds);
void put_percent_bar(struct row *row, double percent);
void put_memory_bar(struct row *row, double used, double total);
void put_history(struct row *row, struct history history, double ceiling);
