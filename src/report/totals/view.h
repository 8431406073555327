/* The table of many runs in words, which text, Markdown and LaTeX lay out alike. */
#pragma once

#include "analysis/totals/totals.h"

#define TOTALS_COLUMNS 8
/* The columns after these hold figures. */
#define TOTALS_TEXT_COLUMNS 2

enum totals_line_kind {
    TOTALS_HEADINGS,
    TOTALS_RUN,
    TOTALS_GROUP, /* It follows its runs. */
    TOTALS_TOTAL,
};

struct totals_line {
    enum totals_line_kind kind;
    struct buffer cells[TOTALS_COLUMNS]; /* Each is printable, and has data even when it is empty. */
};

/* This walks over the lines of a table. Start with `table` set, and the rest zeroed. */
struct totals_view {
    const struct totals_table *table;
    struct totals_line line;
    size_t lines, runs, groups, runs_in_group; /* These count what it has given. */
};

/* Gives the next line, which lasts until the next call. After the last it frees the view's memory, and returns NULL. */
const struct totals_line *totals_view_next(struct totals_view *view);
/* Says what the marks mean, and why a total is not whole. The caller frees the text. */
char *totals_notes(const struct totals_table *table);
