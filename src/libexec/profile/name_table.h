/* Holds the names of one program's or library's functions, each once. */
#pragma once

#include "profile/frames.h"

/* It is empty when all but `module` is zeroed. */
struct name_table {
    char *module;
    struct item_set texts, keys;
    ARRAY(struct code_names *) names;
    size_t bytes;
};

/* Both texts may be NULL. The result lasts until the table is cleared. */
struct code_names *name_table_add(struct name_table *table, const char *function, const char *file,
                                  enum code_language language);
void name_table_clear(struct name_table *table);
