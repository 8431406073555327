#include "base/text_index.h"

#include "base/memory.h"

#include <search.h>
#include <string.h>

/* The tree's keys are the names, so a search needs no entry of its own. */
struct indexed_name {
    size_t place;
    char name[];
};

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct indexed_name *entry_of(const void *name)
{
    return (struct indexed_name *)((char *)name - offsetof(struct indexed_name, name));
}

static struct indexed_name *find(const struct text_index *index, const char *name)
{
    void *const *found = (void *const *)tfind(name, &index->root, compare);
    return found ? entry_of(*found) : NULL;
}

static struct indexed_name *add(struct text_index *index, const char *name, size_t place)
{
    struct indexed_name *entry = find(index, name);
    if (entry)
        return entry;
    size_t size = strlen(name) + 1;
    entry = xmalloc(sizeof(*entry) + size);
    entry->place = place;
    memcpy(entry->name, name, size);
    memory_require(tsearch(entry->name, &index->root, compare));
    return entry;
}

bool text_index_find(const struct text_index *index, const char *name, size_t *place)
{
    const struct indexed_name *entry = find(index, name);
    if (entry && place)
        *place = entry->place;
    return entry != NULL;
}

size_t text_index_add(struct text_index *index, const char *name, size_t new_place)
{
    return add(index, name, new_place)->place;
}

const char *text_index_intern(struct text_index *index, const char *name)
{
    return add(index, name, 0)->name;
}

static void free_entry(void *name)
{
    free(entry_of(name));
}

void text_index_free(struct text_index *index)
{
    tdestroy(index->root, free_entry);
    index->root = NULL;
}
