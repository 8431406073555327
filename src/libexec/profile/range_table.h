/* Keeps what is known about ranges of addresses. The ranges do not overlap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
};

static inline bool range_has(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* Each item starts with a struct range. The table is empty when all but `item_size` is zeroed. */
struct range_table {
    size_t item_size;
    char *items;
    size_t count, capacity;
};

/* The item stays where it is until the next is added. Returns NULL if no range has the address. */
void *range_table_find(const struct range_table *table, uint64_t address);
/* Copies an item whose range has `address`, which the table lacks. The copy's range is cut where it meets others. */
void *range_table_add(struct range_table *table, uint64_t address, const void *item);
void *range_table_at(const struct range_table *table, size_t index);
size_t range_table_bytes(const struct range_table *table);
/* Leaves the table empty, and fit for use. */
void range_table_clear(struct range_table *table);
