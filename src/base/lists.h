/* Lists of texts, whole numbers and tags. Each owns its items, and is empty when zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct name_list {
    char **items;
    size_t count;
    size_t capacity;
};

/* Adds a copy. */
void name_list_add(struct name_list *names, const char *name);
/* Adds a copy unless the list has the name. */
void name_list_add_once(struct name_list *names, const char *name);
/* Adds a copy of each. */
void name_list_extend(struct name_list *names, const struct name_list *more);
bool name_list_has(const struct name_list *names, const char *name);
void name_list_free(struct name_list *names);

struct integers {
    int *items;
    size_t count;
    size_t capacity;
};

struct tag {
    char *key, *value;
};

/* Tags keep the order in which their keys first came. */
struct tags {
    struct tag *items;
    size_t count;
    size_t capacity;
};

/* Returns NULL if there is no such key. */
const char *tags_get(const struct tags *tags, const char *key);
/* Copies both texts, and replaces an earlier value. */
void tags_set(struct tags *tags, const char *key, const char *value);
void tags_free(struct tags *tags);
