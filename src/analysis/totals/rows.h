/* The rows of the table, one for each run. There can be a hundred thousand, so they share whatever repeats. */
#pragma once

#include "analysis/totals/amounts.h"
#include "base/buffer.h"

struct totals_row {
    const struct totals_run *shared; /* It has the qualities of the amounts, and all that the row lacks. */
    char *id, *started;
    double values[AMOUNT_COUNT];
};

/* It is empty when zeroed. */
struct totals_rows {
    struct totals_row *items;
    size_t count, capacity;
    ARRAY(struct totals_run *) shared;
    struct text_index shared_places;
    struct buffer key; /* Each row reuses it, since growing a new one is slow. */
};

/* `group` may be NULL. */
void totals_rows_add(struct totals_rows *rows, const struct summary_run *run, const struct amounts *amounts,
                     const char *group);
/* Sorts by group, and then by start. */
void totals_rows_sort(struct totals_rows *rows);
void totals_rows_free(struct totals_rows *rows);

/* The result borrows its texts from the rows, so it must not be freed. */
struct totals_run totals_row_expand(const struct totals_row *row);
/* Sorts names in natural order, and puts the nameless last. */
int totals_compare_names(const char *a, const char *b);
