/* What the user has chosen: the table in focus, and how each is sorted and scrolled. */
#pragma once

#include "tui/sheet.h"

struct grid_choice {
    const char *heading; /* The table is sorted by this column. NULL keeps its first order. */
    bool is_reversed;
    int top, page; /* These are the first row that is shown, and the number of rows. */
};

struct controls {
    size_t focus;
    struct grid_choice choices[MAX_GRIDS];
};

/* Sorts a sheet's tables, and moves the focus off one that is empty. */
void controls_apply(struct controls *controls, struct sheet *sheet);
size_t controls_sorted_by(const struct controls *controls, const struct sheet *sheet, size_t grid);

/* `step` is 1 or -1. */
void controls_move_focus(struct controls *controls, const struct sheet *sheet, int step);
void controls_move_sorting(struct controls *controls, const struct sheet *sheet, int step);
