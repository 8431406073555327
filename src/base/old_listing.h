/* OLD: this file goes with its last caller. */
/* Lists of any length, in a few words. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Appends an array of strings as "a", "a and b", "a, b, c and 997 more". */
void old_listing_append_names(struct buffer *out, const json_t *names, size_t most);
/* Appends an array of rising integers as "3", "0-3 and 8", "0-3, 8, 10, 12 and 40 more". */
void old_listing_append_numbers(struct buffer *out, const json_t *numbers, size_t most_ranges);
