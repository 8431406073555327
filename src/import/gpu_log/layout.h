/* Which column of a table holds what: from its header, or from --columns. */
#pragma once

#include "base/error.h"
#include "import/cells.h"
#include "import/gpu_log/fields.h"
#include "model/run.h"

/* The columns of one GPU. Most tables have one such group, and some have one for each GPU. */
struct log_group {
    int index;                        /* The GPU's, or -1 if the position of its columns does not tell it. */
    int positions[LOG_FIRST_READING]; /* Each field that places a row has its preferred column's, or -1. */
    ARRAY(int) readings;              /* Of several columns with one field, the preferred comes last. */
};

struct log_layout {
    ARRAY(struct log_column) columns;
    ARRAY(struct log_group) groups;
    char separator; /* 0 until it is known. */
    bool is_dmon;
    bool repeats_columns; /* Its groups come from names that stand more than once. */
};

/* Replaces the layout if `line` is a header with positive signs of a GPU's readings. */
bool layout_from_header(struct log_layout *layout, const char *line);
int layout_from_list(struct log_layout *layout, const char *list, struct error *err);
/* Settles what the names left open, such as which column has the times. Returns whether the layout changed. */
bool layout_learn_from_row(struct log_layout *layout, const struct cells *row);
/* How many columns have that field. */
size_t layout_count(const struct log_layout *layout, enum log_field field);
void layout_warn_of_unclear_names(const struct log_layout *layout, struct run *run, const char *name,
                                  const char *advice);
void layout_free(struct log_layout *layout);
