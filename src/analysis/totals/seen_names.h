/* The keys of the tags, or the names of the results, that any of the runs has. Each can be a column. */
#pragma once

#include "base/text_index.h"

/* Runs that each have names of their own would otherwise make a table of quadratic size. */
#define MOST_NAMED_COLUMNS 256

struct seen_name {
    char *name;
    size_t runs;
    char *first_value;     /* Only a tag has this, and the flags below. */
    bool varies, has_text; /* They say whether its values differ, and whether any is no number. */
};

/* The names are in the order in which they first came. It is empty when zeroed. */
struct seen_names {
    struct seen_name *items;
    size_t count, capacity;
    struct text_index places;
};

/* `value` is NULL for a result. */
void seen_names_add(struct seen_names *names, const char *name, const char *value);
/* Returns NULL if no run has it. */
const struct seen_name *seen_names_find(const struct seen_names *names, const char *name);
/* Returns how many of the first names get a column. */
size_t seen_names_columns(const struct seen_names *names);
void seen_names_free(struct seen_names *names);
