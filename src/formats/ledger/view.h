/* A ledger in words, which text, Markdown and LaTeX lay out alike. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <jansson.h>

#define LEDGER_COLUMNS 8
/* The others hold figures. */
#define LEDGER_TEXT_COLUMNS 2

enum ledger_line_kind {
    LEDGER_HEADINGS,
    LEDGER_RUN,
    LEDGER_GROUP, /* After its runs. */
    LEDGER_TOTAL,
};

struct ledger_line {
    enum ledger_line_kind kind;
    char *cells[LEDGER_COLUMNS]; /* Printable. */
};

struct ledger_view {
    ARRAY(struct ledger_line) lines;
    struct buffer notes; /* What the marks mean, and why a total is not whole. */
};

void ledger_view_make(struct ledger_view *view, const json_t *table);
void ledger_view_free(struct ledger_view *view);
