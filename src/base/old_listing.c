#include "base/listing.h"

#include "base/json.h"

void old_listing_append_names(struct buffer *out, const json_t *names, size_t most)
{
    size_t count = json_array_size(names), named = count > most + 1 ? most : count;
    for (size_t i = 0; i < named; i++)
        buffer_printf(out, "%s%s",
                      i == 0           ? ""
                      : i + 1 == count ? " and "
                                       : ", ",
                      json_text_at(json_array_get(names, i), "", "?"));
    if (named < count)
        buffer_printf(out, " and %zu more", count - named);
}

static long number_at(const json_t *numbers, size_t index)
{
    return json_int_at(json_array_get(numbers, index), "", 0);
}

void old_listing_append_numbers(struct buffer *out, const json_t *numbers, size_t most_ranges)
{
    size_t count = json_array_size(numbers), first = 0;
    for (size_t ranges = 0, end; first < count && ranges < most_ranges; first = end, ranges++) {
        for (end = first + 1; end < count && number_at(numbers, end) == number_at(numbers, end - 1) + 1;)
            end++;
        buffer_printf(out, "%s%ld", ranges == 0 ? "" : end == count ? " and " : ", ", number_at(numbers, first));
        if (end > first + 1)
            buffer_printf(out, "-%ld", number_at(numbers, end - 1));
    }
    if (first < count)
        buffer_printf(out, " and %zu more", count - first);
}
