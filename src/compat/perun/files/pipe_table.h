/* perun's kind of table: Markdown, right-aligned. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* `rows` is a list of objects of texts, whose keys are the columns, in the order in which they first appear.
 * It is printed sorted by the columns in `order`, which ends with NULL. */
void pipe_table_print(const json_t *rows, const char *const *order, FILE *out);
