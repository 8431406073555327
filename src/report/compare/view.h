/* A comparison in words, which each format for people only lays out. All texts are plain, and not yet escaped. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/section.h"

struct compared_reports;

/* What a reader wants at a glance comes before the long tables. */
enum view_section_id {
    VIEW_RUNS, /* Its list has A and then B. */
    VIEW_CHECKS,
    VIEW_DIFFERENCES,
    VIEW_FINDINGS,
    VIEW_CODE,
    VIEW_FIGURES,
    VIEW_OTHER_FINDINGS,
    VIEW_NOTES,
    VIEW_SECTIONS,
};

struct comparison_view {
    /* The view was made from these two, and does not own them. */
    const struct comparison *comparison;
    const struct compared_reports *reports;
    char *verdict;
    struct view_section sections[VIEW_SECTIONS];
};

void comparison_view_make(struct comparison_view *view, const struct comparison *comparison,
                          const struct compared_reports *reports);
void comparison_view_free(struct comparison_view *view);
