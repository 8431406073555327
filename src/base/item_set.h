/* Numbers distinct items from 1, in the order in which they come. Items are equal if their bytes are. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct set_entry;

/* It is empty when zeroed. */
struct item_set {
    struct set_entry *table;
    ARRAY(struct set_entry *) entries;
};

/* Returns the item's number. A new item is copied. A struct must have no padding, which would be compared too. */
uint32_t item_set_add(struct item_set *set, const void *item, size_t size);
/* Does the same, gives the number in `number`, and returns whether the item is new. */
bool item_set_add_new(struct item_set *set, const void *item, size_t size, uint32_t *number);
/* Returns 0 if the set lacks the item. */
uint32_t item_set_find(const struct item_set *set, const void *item, size_t size);
/* The item stays where it is until the set is freed. `number` is from 1 to the set's size. */
const void *item_set_at(const struct item_set *set, uint32_t number);
uint32_t item_set_size(const struct item_set *set);
/* Leaves the set empty, and fit for use. */
void item_set_free(struct item_set *set);
