/* A comparison in words, which each format for people only lays out. All texts are plain, and not yet escaped. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/list.h"

enum view_column {
    VIEW_LABEL,
    VIEW_BASELINE,
    VIEW_CANDIDATE,
    VIEW_CHANGE,
    VIEW_REMARKS,
    VIEW_COLUMNS,
};

struct view_row {
    char *cells[VIEW_COLUMNS];
    const char *tone; /* This CSS class colours the change: "good", "warning" or "". */
};

enum view_list_id {
    VIEW_NOTES,
    VIEW_FINDINGS,
    VIEW_CHECKS,
    VIEW_LISTS,
};

struct comparison_view {
    const struct comparison *comparison; /* The view was made from it, and does not own it. */
    char *verdict;
    struct view_list runs;
    ARRAY(struct view_row) rows; /* The first has the headings. */
    struct view_list lists[VIEW_LISTS];
};

void comparison_view_make(struct comparison_view *view, const struct comparison *comparison);
void comparison_view_free(struct comparison_view *view);
