/* Which column of a log holds what: from its header, or from --columns. */
#pragma once

#include "base/error.h"
#include "formats/gpu_log/cells.h"
#include "formats/gpu_log/fields.h"

struct log_layout {
    ARRAY(struct log_column) columns;
    char separator; /* 0 until it is known. */
    bool is_dmon;
};

/* Replaces the layout if `line` is a header, which is one that names a reading. */
bool layout_from_header(struct log_layout *layout, const char *line);
int layout_from_list(struct log_layout *layout, const char *list, struct error *err);
/* The position of the preferred column with that field, or -1. */
int layout_find(const struct log_layout *layout, enum log_field field);
/* A value for --columns that fits a row's units, with ? wherever they leave a choice. */
void layout_suggest(struct buffer *out, const struct cells *row);
void layout_free(struct log_layout *layout);
