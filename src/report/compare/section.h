/* A part of a comparison: a title, and any of a list, a table and some paragraphs, in that order. */
#pragma once

#include "base/lists.h"
#include "report/compare/list.h"

/* From tenfold on, a factor is easier to read than a percentage. */
#define LARGEST_PERCENT 900.0

enum view_column {
    VIEW_LABEL,
    VIEW_BASELINE,
    VIEW_CANDIDATE,
    VIEW_CHANGE,
    VIEW_REMARKS,
    VIEW_COLUMNS,
};

extern const char *const view_headings[VIEW_COLUMNS];

struct view_row {
    char *cells[VIEW_COLUMNS];
    const char *tone; /* This CSS class colours the change: "good", "warning" or "". */
};

struct view_section {
    struct view_list list; /* Its title is the section's, and may be NULL. */
    ARRAY(struct view_row) rows;
    struct name_list paragraphs;
};

bool view_section_is_empty(const struct view_section *section);
void view_section_free(struct view_section *section);
