/* The formats of a ledger, the table of many runs. */
#pragma once

#include "analysis/ledger/ledger.h"

#include <stdio.h>

struct ledger_format {
    const char *name; /* That of a format of one run, whose extension it shares. */
    void (*write)(FILE *out, const struct ledger_table *table);
};

/* Ends with a NULL name. */
extern const struct ledger_format ledger_formats[];

const struct ledger_format *ledger_format_find(const char *name);
/* Writes to `path`, which appears whole or not at all, or with NULL to stdout. */
int ledger_save(const struct ledger_format *format, const struct ledger_table *table, const char *path,
                struct error *err);
/* Writes one run as a table of one row. */
int ledger_write_one(const struct ledger_format *format, const json_t *summary, FILE *out, struct error *err);

/* Writes `text` and empties it, so that a long table is never in memory whole. */
void ledger_flush(FILE *out, struct buffer *text);

void ledger_as_text(FILE *out, const struct ledger_table *table);
void ledger_as_json(FILE *out, const struct ledger_table *table);
void ledger_as_csv(FILE *out, const struct ledger_table *table);
void ledger_as_markdown(FILE *out, const struct ledger_table *table);
void ledger_as_latex(FILE *out, const struct ledger_table *table);
