#include "libexec/profile/name_table.h"

#include <string.h>

/* This is about what a set and the allocator add to each item. */
#define ITEM_OVERHEAD_BYTES 96

static uint32_t add_item(struct name_table *table, struct item_set *set, const void *item, size_t size)
{
    uint32_t count = item_set_size(set), number = item_set_add(set, item, size);
    if (number > count)
        table->bytes += size + ITEM_OVERHEAD_BYTES;
    return number;
}

static uint32_t add_text(struct name_table *table, const char *text)
{
    return text ? add_item(table, &table->texts, text, strlen(text) + 1) : 0;
}

static char *text_at(const struct name_table *table, uint32_t number)
{
    return number ? (char *)item_set_at(&table->texts, number) : NULL;
}

struct code_names *name_table_add(struct name_table *table, const char *function, const char *file,
                                  enum code_language language)
{
    uint32_t key[] = {add_text(table, function), add_text(table, file), language};
    uint32_t number = add_item(table, &table->keys, key, sizeof(key));
    if (number > table->names.count) {
        struct code_names names = {text_at(table, key[0]), text_at(table, key[1]), table->module, language};
        *ARRAY_PUSH(table->names) = xmemdup(&names, sizeof(names));
        table->bytes += sizeof(names);
    }
    return table->names.items[number - 1];
}

void name_table_clear(struct name_table *table)
{
    ARRAY_EACH (names, table->names)
        free(*names);
    free((void *)table->names.items);
    item_set_free(&table->texts);
    item_set_free(&table->keys);
    *table = (struct name_table){table->module};
}
