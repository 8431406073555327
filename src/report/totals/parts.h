/* Splits a table that is too wide for a terminal or a page into parts, which stand one below the other. */
#pragma once

#include "report/totals/view.h"

/* Each part is the places of its columns, for totals_view_narrow. */
struct totals_parts {
    struct integers *items;
    size_t count, capacity;
};

/* `width_of` gives the room that a cell takes, with its gap. Each part repeats the run, and also the state if any run
 * did not succeed. A column that does not fit beside those has a part of its own. The view must be a new one. */
struct totals_parts totals_parts_make(struct totals_view *view, double room,
                                      double (*width_of)(const struct totals_line *line, const char *text));
void totals_parts_free(struct totals_parts *parts);
