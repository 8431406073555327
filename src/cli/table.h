/* A table on stdout. Cells are made printable. */
#pragma once

#include <stddef.h>

struct table;

/* `headings` ends with NULL. One that starts with '>' is aligned to the right. */
struct table *table_new(const char *const *headings);
/* One cell for each heading. */
void table_add_row(struct table *table, const char *const *cells);
void table_print_and_free(struct table *table);
