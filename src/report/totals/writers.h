/* The writers of the table of many runs. */
#pragma once

#include "analysis/totals/totals.h"

#include <stdio.h>

/* Writes one run as a table of one row. */
int totals_write_one(void (*write)(FILE *out, const struct totals_table *table), const struct summary *summary,
                     FILE *out, struct error *err);

/* Writes `text` and empties it, so that a long table is never in memory whole. */
void totals_flush(FILE *out, struct buffer *text);

void totals_as_text(FILE *out, const struct totals_table *table);
void totals_as_json(FILE *out, const struct totals_table *table);
void totals_as_csv(FILE *out, const struct totals_table *table);
void totals_as_markdown(FILE *out, const struct totals_table *table);
void totals_as_latex(FILE *out, const struct totals_table *table);
/* Prints the runs as `jobmeter list` does. It needs only the rows and the order. */
void totals_print_list(const struct totals_table *table);
