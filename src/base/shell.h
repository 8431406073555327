/* Reads words as a shell would, but expands nothing. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* `list` has a blank before and after each of its words. */
bool word_is_in(const char *word, const char *list);

/* Appends one word without its quotes, and returns where it ends: at the first unquoted character of `stops`.
 * `sources` may be NULL. If not, it gets the position in `script` of each byte that is appended. */
const char *shell_read_word(const char *script, const char *stops, struct buffer *word, size_t *sources);
