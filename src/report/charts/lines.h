/* A panel's lines: its series, on the time grid that all panels share. */
#pragma once

#include "base/units.h"
#include "report/charts/panels.h"
#include "report/format.h"

#define MAX_CHART_LINES 8

struct chart_grid {
    double seconds, step;
    size_t points;
};

struct chart_line {
    char *label;
    struct stats *points; /* They are NAN in a gap. */
};

struct chart_lines {
    struct chart_line items[MAX_CHART_LINES];
    size_t count;
    double peak;
    double lowest_limit, highest_limit; /* They are NAN if there is no limit. */
    bool has_suspect_readings;
};

struct chart_grid chart_grid_of(const struct run *run, size_t most_points);
/* Gives the name of a panel's unit in the charts' document. */
const char *chart_unit_name(enum unit unit);
struct quantity chart_quantity(enum unit unit, double value);
/* Where there would be too many lines, those of each source become one: their mean, in a band that holds them all. */
void chart_lines_make(struct chart_lines *lines, const struct report *report, const struct panel *panel,
                      struct chart_grid grid);
void chart_lines_free(struct chart_lines *lines);
