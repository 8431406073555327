/* Tags, written as KEY=VALUE and joined by commas. A comma that no KEY= follows belongs to the value. */
#pragma once

#include "base/buffer.h"
#include "base/lists.h"

#include <stdbool.h>

#define LONGEST_TAGS_BYTES 4096

/* Returns whether the text starts with KEY=. */
bool tags_are_valid(const char *text);
/* Adds the tags of `text`, which may be NULL, with no secret masked. Of two tags with one key, the later counts. */
void tags_parse(struct tags *tags, const char *text);

/* Numbers are equal as numbers (1e-4 is 0.0001), to their last digit, and other text as it is typed. NULL stands for a
 * tag that is not there, and equals only NULL. */
bool tag_values_equal(const char *a, const char *b);
/* Gives 0 for equal values. Numbers come first, then other text in natural order (v9 before v10), and NULL last. */
int tag_values_compare(const char *a, const char *b);
/* Appends a text that is the same for all equal values, to look them up by. */
void tag_value_append_identity(struct buffer *out, const char *value);
