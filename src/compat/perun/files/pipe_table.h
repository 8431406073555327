/* perun's kind of table: Markdown, right-aligned. */
#pragma once

#include "base/lists.h"

#include <stdio.h>

/* A row has its cells by the titles of their columns, which are printed in the order in which they first appear.
 * The table is empty when zeroed. */
struct pipe_table {
    struct tags *items;
    size_t count, capacity;
};

/* Moves the earlier rows. */
struct tags *pipe_table_add_row(struct pipe_table *table);
/* Sorts the rows by the columns in `order`, which ends with NULL, and prints them. */
void pipe_table_print(struct pipe_table *table, const char *const *order, FILE *out);
void pipe_table_free(struct pipe_table *table);
