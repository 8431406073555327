/*
 * The style in which a table's rows are written. A job's own lines of numbers differ in that, even where they have as
 * many cells.
 */
#pragma once

#include "import/gpu_log/table/line.h"

struct table_style {
    bool is_known;
    bool has_units, has_space_after_separator;
    bool has_fractions; /* nvidia-smi gives use and memory in whole numbers. */
};

struct table_style table_style_of(const char *line, const struct table_line *read, const struct log_layout *layout);
/* Returns in how many ways the two styles differ. */
int table_style_distance(const struct table_style *style, const struct table_style *other);
/* Returns whether a line of numbers that does not fit the columns is written as the rows are. */
bool table_style_matches(const struct table_style *style, const char *line, const struct log_layout *layout);
