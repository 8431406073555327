/* The formats of a ledger, the table of many runs. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

struct ledger_format {
    const char *name; /* That of a format of one run, whose extension it shares. */
    void (*lay_out)(struct buffer *out, const json_t *table);
};

/* Ends with a NULL name. */
extern const struct ledger_format ledger_formats[];

const struct ledger_format *ledger_format_find(const char *name);
/* Writes to `path`, which appears whole or not at all, or with NULL to stdout. */
int ledger_save(const struct ledger_format *format, const json_t *table, const char *path, struct error *err);

void ledger_as_text(struct buffer *out, const json_t *table);
void ledger_as_csv(struct buffer *out, const json_t *table);
void ledger_as_markdown(struct buffer *out, const json_t *table);
void ledger_as_latex(struct buffer *out, const json_t *table);
