/* Finds an item's place in an array by its name, where a search through the array would be too slow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It is empty when zeroed. */
struct text_index {
    void *root;
};

/* Sets `place` and returns true if the name is known. `place` may be NULL. */
bool text_index_find(const struct text_index *index, const char *name, size_t *place);
/* Returns the place that the name has. A new name is copied, and gets `new_place`. */
size_t text_index_add(struct text_index *index, const char *name, size_t new_place);
/* Returns the index's own copy of the name, which is added if it is new. */
const char *text_index_intern(struct text_index *index, const char *name);
void text_index_free(struct text_index *index);
