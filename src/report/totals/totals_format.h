/* The formats of a ledger, the table of many runs. */
#pragma once

#include "analysis/totals/totals.h"

#include <stdio.h>

struct totals_format {
    const char *name; /* That of a format of one run, whose extension it shares. */
    void (*write)(FILE *out, const struct totals_table *table);
};

/* Ends with a NULL name. */
extern const struct totals_format totals_formats[];

const struct totals_format *totals_format_find(const char *name);
/* Writes to `path`, which appears whole or not at all, or with NULL to stdout. */
int totals_save(const struct totals_format *format, const struct totals_table *table, const char *path,
                struct error *err);
/* Writes one run as a table of one row. */
int totals_write_one(const struct totals_format *format, const json_t *summary, FILE *out, struct error *err);

/* Writes `text` and empties it, so that a long table is never in memory whole. */
void totals_flush(FILE *out, struct buffer *text);

void totals_as_text(FILE *out, const struct totals_table *table);
void totals_as_json(FILE *out, const struct totals_table *table);
void totals_as_csv(FILE *out, const struct totals_table *table);
void totals_as_markdown(FILE *out, const struct totals_table *table);
void totals_as_latex(FILE *out, const struct totals_table *table);
