/* A ledger in words, which text, Markdown and LaTeX lay out alike. */
#pragma once

#include "analysis/totals/totals.h"

#define LEDGER_COLUMNS 8
/* The others hold figures. */
#define LEDGER_TEXT_COLUMNS 2

enum totals_line_kind {
    LEDGER_HEADINGS,
    LEDGER_RUN,
    LEDGER_GROUP, /* After its runs. */
    LEDGER_TOTAL,
};

struct totals_line {
    enum totals_line_kind kind;
    struct buffer cells[LEDGER_COLUMNS]; /* Printable, and never without text. */
};

/* A walk over the lines of a table. Start with `table` set, and the rest zeroed. */
struct totals_view {
    const struct totals_table *table;
    struct totals_line line;
    size_t lines, runs, groups, runs_in_group; /* Those that it has given. */
};

/* The next line, which lasts until the next call. After the last it frees the view's memory, and returns NULL. */
const struct totals_line *totals_view_next(struct totals_view *view);
/* What the marks mean, and why a total is not whole. The caller frees it. */
char *totals_notes(const struct totals_table *table);
