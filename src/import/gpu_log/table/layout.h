/* The layout of a table, which says what each column holds. */
#pragma once

#include "base/memory.h"
#include "import/gpu_log/fields.h"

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

/* Returns how many columns have that field. */
size_t layout_count(const struct log_layout *layout, enum log_field field);
void layout_free(struct log_layout *layout);
