#include "profile/python/lines.h"

#include <stdbool.h>

enum location_kind {
    LOCATION_SAME_LINE = 10, /* The two kinds after it go on by one and by two lines. */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
};

/* Each pair is a distance in bytes, and how the line changes there. */
static int64_t find_in_steps(const struct line_table *table, uint64_t byte)
{
    int64_t line = table->first_line;
    uint64_t start = 0;
    for (size_t i = 0; i + 1 < table->size && (start += table->data[i]) <= byte; i += 2)
        line += (int8_t)table->data[i + 1];
    return line;
}

/* Each pair is the length of a range in bytes, and how the line changes at its start. */
static int64_t find_in_ranges(const struct line_table *table, uint64_t byte)
{
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < table->size; i += 2) {
        bool has_line = (int8_t)table->data[i + 1] != INT8_MIN;
        line += has_line ? (int8_t)table->data[i + 1] : 0;
        if ((end += table->data[i]) > byte)
            return has_line ? line : 0;
    }
    return 0;
}

/* It has six bits a byte, and its sign in the lowest bit. */
static int64_t read_change(const struct line_table *table, size_t at)
{
    int64_t value = 0;
    for (int shift = 0; at < table->size && shift < 36; shift += 6) {
        value |= (int64_t)(table->data[at] & 63) << shift;
        if (!(table->data[at++] & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its highest bit set. It holds the kind and the length in instructions. */
static int64_t find_in_locations(const struct line_table *table, uint64_t instruction)
{
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t i = 0; i < table->size; i++) {
        if (!(table->data[i] & 128))
            continue;
        int kind = (table->data[i] >> 3) & 15;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
            line += read_change(table, i + 1);
        else if (kind > LOCATION_SAME_LINE && kind != LOCATION_NONE)
            line += kind - LOCATION_SAME_LINE;
        if ((end += (table->data[i] & 7U) + 1) > instruction)
            return kind == LOCATION_NONE ? 0 : line;
    }
    return 0;
}

uint32_t line_table_find(const struct line_table *table, unsigned minor, uint32_t instruction)
{
    if (!table->data)
        return 0;
    int64_t line = minor < 10    ? find_in_steps(table, 2 * (uint64_t)instruction)
                   : minor == 10 ? find_in_ranges(table, 2 * (uint64_t)instruction)
                                 : find_in_locations(table, instruction);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
