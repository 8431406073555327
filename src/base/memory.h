/* Allocation that ends the process when it fails, and growable arrays.
 * The supervisor uses none of this once the job has started. */
#pragma once

#include "base/attributes.h"

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void memory_set_failure_status(int status);
/* Names a half-written file to remove when an allocation fails, or none with NULL. The caller keeps `path` alive. */
void memory_remove_file_on_failure(const char *path);

/* Returns what an allocation gave, and ends the process if that is NULL. */
void *memory_require(void *pointer) __attribute__((returns_nonnull));
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Returns `items` with room for `needed` of them; new room is zeroed. */
void *xgrow(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define ARRAY_RESERVE(array, needed) \
    ((array).items = xgrow((array).items, &(array).capacity, (needed), sizeof(*(array).items)))

/* Gives a pointer to the new last item, for the caller to fill. It moves the earlier items. */
#define ARRAY_PUSH(array) (ARRAY_RESERVE(array, (array).count + 1), &(array).items[(array).count++])

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name that is declared.
#define ARRAY_EACH(item, array) \
    for (__typeof__(&*(array).items) item = (array).items; item && item < (array).items + (array).count; item++)
// NOLINTEND(bugprone-macro-parentheses)
