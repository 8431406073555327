/* The table of many runs in words, which text, Markdown, HTML and LaTeX lay out alike. */
#pragma once

#include "report/totals/columns.h"

/* The usual mark of a partial figure means "at least", and a result may as well be too high. */
#define PARTIAL_RESULT_MARK "*"

enum totals_line_kind {
    TOTALS_HEADINGS,
    TOTALS_RUN,
    TOTALS_GROUP, /* It follows its runs. */
    TOTALS_TOTAL,
};

struct totals_cell {
    const struct totals_column *column;
    struct buffer text; /* It is printable, and has data even when it is empty. */
};

struct totals_line {
    enum totals_line_kind kind;
    bool is_sum, is_failure;
    ARRAY(struct totals_cell) cells;
};

/* This walks over the lines of a table, so that a long one is never in memory whole. */
struct totals_view {
    const struct totals_table *table;
    enum totals_form form;
    struct totals_columns columns;
    struct totals_line line;
    size_t lines, runs, groups, runs_in_group; /* These count what it has given. */
    bool shows_quality[QUALITY_UNAVAILABLE + 1], shows_partial_result, shows_mean_of_runs;
};

/* The lines have all columns at first. */
void totals_view_begin(struct totals_view *view, const struct totals_table *table, enum totals_form form);
/* Starts again from the headings, with the columns at these places only. */
void totals_view_narrow(struct totals_view *view, const struct integers *places);
/* Gives the next line, which lasts until the next call, or NULL after the last. */
const struct totals_line *totals_view_next(struct totals_view *view);
void totals_view_free(struct totals_view *view);
