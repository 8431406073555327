#include "base/item_set.h"

#include <string.h>

#define uthash_malloc(size) xmalloc(size)
#include <uthash.h>

struct set_entry {
    UT_hash_handle hh;
    uint32_t number;
    _Alignas(uint64_t) char item[];
};

uint32_t item_set_find(const struct item_set *set, const void *item, size_t size)
{
    struct set_entry *entry;
    HASH_FIND(hh, set->table, item, size, entry);
    return entry ? entry->number : 0;
}

uint32_t item_set_add(struct item_set *set, const void *item, size_t size)
{
    uint32_t number = item_set_find(set, item, size);
    if (number)
        return number;
    struct set_entry *entry = xmalloc(sizeof(*entry) + size);
    memcpy(entry->item, item, size);
    *ARRAY_PUSH(set->entries) = entry;
    entry->number = item_set_size(set);
    HASH_ADD_KEYPTR(hh, set->table, entry->item, size, entry);
    return entry->number;
}

const void *item_set_at(const struct item_set *set, uint32_t number)
{
    return set->entries.items[number - 1]->item;
}

bool item_set_add_new(struct item_set *set, const void *item, size_t size, uint32_t *number)
{
    uint32_t known = item_set_size(set);
    *number = item_set_add(set, item, size);
    return *number > known;
}

uint32_t item_set_size(const struct item_set *set)
{
    return (uint32_t)set->entries.count;
}

void item_set_free(struct item_set *set)
{
    HASH_CLEAR(hh, set->table);
    ARRAY_EACH (entry, set->entries)
        free(*entry);
    free((void *)set->entries.items);
    *set = (struct item_set){0};
}
