/* Tags, written as KEY=VALUE and joined by commas. A comma that no KEY= follows belongs to the value. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define LONGEST_TAGS_BYTES 4096

/* Returns whether the text starts with KEY=. */
bool tags_are_valid(const char *text);
/* Returns the tags as an object, which is empty for NULL. Of two tags with one key, the later counts. */
json_t *tags_as_typed(const char *text);
/* Does as tags_as_typed, and masks secrets. */
json_t *tags_json(const char *text);
