/* A table of aligned columns for a terminal. Cells are made printable, and measured alike in every locale. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>

struct table;

/* `headings` ends with NULL. A heading that starts with '>' aligns its column to the right. */
struct table *table_new(const char *const *headings);
/* `alignments` has a '<' (left) or a '>' (right) for each column. Every line starts with `indent` spaces. */
struct table *table_new_without_headings(const char *alignments, int indent);
/* A wider cell in the first column then gets a line of its own, so that it does not push the others off the screen. */
void table_limit_first_column(struct table *table, int width);

/* `cells` has one entry for each column. The table copies them. */
void table_add_row(struct table *table, const char *const *cells);
void table_add_blank_line(struct table *table);

/* A table without rows gives no output, not even its headings. */
void table_print_and_free(struct table *table, FILE *out);
void table_append_and_free(struct table *table, struct buffer *out);
