#include "base/listing.h"

static const char *separator(bool is_first, bool is_last)
{
    return is_first ? "" : is_last ? " and " : ", ";
}

void listing_append_names(struct buffer *out, const struct name_list *names, size_t most)
{
    size_t count = names->count, named = count > most + 1 ? most : count;
    for (size_t i = 0; i < named; i++)
        buffer_printf(out, "%s%s", separator(i == 0, i + 1 == count), names->items[i]);
    if (named < count)
        buffer_printf(out, " and %zu more", count - named);
}

void listing_append_numbers(struct buffer *out, const struct integers *numbers, size_t most_ranges)
{
    const int *items = numbers->items;
    size_t count = numbers->count, first = 0;
    for (size_t ranges = 0, end; first < count && ranges < most_ranges; first = end, ranges++) {
        for (end = first + 1; end < count && items[end] == items[end - 1] + 1L;)
            end++;
        buffer_printf(out, "%s%d", separator(ranges == 0, end == count), items[first]);
        if (end > first + 1)
            buffer_printf(out, "-%d", items[end - 1]);
    }
    if (first < count)
        buffer_printf(out, " and %zu more", count - first);
}
