/* The rows of a table, one for each run. There can be a hundred thousand, so they share whatever repeats. */
#pragma once

#include "analysis/totals/means.h"
#include "analysis/totals/seen_names.h"
#include "base/buffer.h"

struct totals_row {
    const struct totals_run *shared; /* It has the qualities of the amounts, and all that the row lacks. */
    char *id, *started;
    struct round_means *rounds; /* It is NULL for a run without rounds. */
    size_t place;               /* So many rows were added before it. */
    double values[AMOUNT_COUNT];
};

/* It is empty when zeroed. */
struct totals_rows {
    struct totals_row *items;
    size_t count, capacity;
    struct seen_names tags, results;
    ARRAY(struct totals_run *) shared;
    struct text_index shared_places;
    struct buffer key; /* Each row reuses it, since growing a new one is slow. */
};

/* `group` may be NULL. Returns the row, which lasts until the next is added. */
const struct totals_row *totals_rows_add(struct totals_rows *rows, const struct summary *summary, const char *group);
/* Adds a sentence to `warnings` if there are more tags or results than get a column. */
void totals_rows_warn(const struct totals_rows *rows, struct name_list *warnings);
void totals_rows_free(struct totals_rows *rows);

/* These three give a line of the table as a run. It borrows its texts and lists, so it must not be freed. */
struct totals_run totals_row_expand(const struct totals_row *row);
struct totals_run totals_sum_expand(const struct totals_sum *sum);
struct totals_run totals_group_expand(const struct totals_group *group);
/* Returns NULL if the run lacks it. */
const struct totals_result *totals_run_result(const struct totals_run *run, const char *name);
/* Sorts names in natural order, and puts the nameless last. */
int totals_compare_names(const char *a, const char *b);
