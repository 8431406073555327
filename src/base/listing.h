/* Lists of any length, in a few words. */
#pragma once

#include "base/buffer.h"
#include "base/lists.h"

/* Writes "a", "a and b", or "a, b, c and 997 more". */
void listing_append_names(struct buffer *out, const struct name_list *names, size_t most);
/* Writes rising numbers as "3", "0-3 and 8", or "0-3, 8, 10, 12 and 40 more". */
void listing_append_numbers(struct buffer *out, const struct integers *numbers, size_t most_ranges);
