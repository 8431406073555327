/* A comparison in words, which each format for people only lays out. All texts are plain, and not yet escaped. */
#pragma once

#include "base/memory.h"

#include <jansson.h>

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
    const char *tone; /* Of the change: "good", "warning" or "". */
};

struct view_item {
    char label[16];
    char *text;
    const char *tone; /* "good", "info", "warning", "critical" or "". */
};

struct view_list {
    const char *title;
    ARRAY(struct view_item) entries;
};

enum view_list_id {
    VIEW_NOTES,
    VIEW_FINDINGS,
    VIEW_CHECKS,
    VIEW_LISTS,
};

struct comparison_view {
    const json_t *comparison; /* The view was made from it, and does not own it. */
    char *verdict;
    struct view_list runs;
    ARRAY(struct view_row) rows; /* The first has the headings. */
    struct view_list lists[VIEW_LISTS];
};

void comparison_view_make(struct comparison_view *view, const json_t *comparison);
void comparison_view_free(struct comparison_view *view);
