#include "libexec/profile/range_table.h"

#include "base/memory.h"

#include <string.h>

void *range_table_at(const struct range_table *table, size_t index)
{
    return table->items + index * table->item_size;
}

static struct range *range_at(const struct range_table *table, size_t index)
{
    return range_table_at(table, index);
}

static size_t count_ranges_before(const struct range_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (range_at(table, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *range_table_find(const struct range_table *table, uint64_t address)
{
    size_t index = count_ranges_before(table, address);
    return index < table->count && range_at(table, index)->start <= address ? range_at(table, index) : NULL;
}

void *range_table_add(struct range_table *table, uint64_t address, const void *item)
{
    size_t index = count_ranges_before(table, address);
    table->items = xgrow(table->items, &table->capacity, table->count + 1, table->item_size);
    struct range *added = range_at(table, index);
    memmove(range_at(table, index + 1), added, (table->count++ - index) * table->item_size);
    memcpy(added, item, table->item_size);
    if (index && range_at(table, index - 1)->end > added->start)
        added->start = range_at(table, index - 1)->end;
    if (index + 1 < table->count && range_at(table, index + 1)->start < added->end)
        added->end = range_at(table, index + 1)->start;
    return added;
}

size_t range_table_bytes(const struct range_table *table)
{
    return table->capacity * table->item_size;
}

void range_table_clear(struct range_table *table)
{
    free(table->items);
    *table = (struct range_table){table->item_size};
}
