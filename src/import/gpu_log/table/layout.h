/* The layout of a table, which says what each column holds. It comes from the header, or from --columns. */
#pragma once

#include "base/error.h"
#include "import/cells.h"
#include "import/gpu_log/fields.h"
#include "model/run.h"

/* A group holds the columns of one GPU. Most tables have one such group, and some have one for each GPU. */
struct log_group {
    int index; /* This is the GPU's index, or -1 if the position of its columns does not tell it. */
    /* Each field that places a row has the position of its preferred column, or -1. */
    int positions[LOG_FIRST_READING];
    ARRAY(int) readings; /* Of several columns with one field, the preferred comes last. */
};

struct log_layout {
    ARRAY(struct log_column) columns;
    ARRAY(struct log_group) groups;
    char separator; /* It is 0 until it is known. */
    bool is_dmon;
    bool repeats_columns; /* Its groups come from names that stand more than once. */
};

/* Replaces the layout if `line` is a header with positive signs of a GPU's readings. */
bool layout_from_header(struct log_layout *layout, const char *line);
int layout_from_list(struct log_layout *layout, const char *list, struct error *err);
/* Settles what the names left open, such as which column has the times. Returns whether the layout changed. */
bool layout_learn_from_row(struct log_layout *layout, const struct cells *row);
/* Returns how many columns have that field. */
size_t layout_count(const struct log_layout *layout, enum log_field field);
void layout_warn_of_unclear_names(const struct log_layout *layout, struct run *run, const char *name,
                                  const char *advice);
void layout_free(struct log_layout *layout);
