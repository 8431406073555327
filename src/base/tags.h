/* Tags, written as KEY=VALUE and joined by commas. A comma that no KEY= follows belongs to the value. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define LONGEST_TAGS_BYTES 4096

/* Whether the text starts with KEY=. */
bool tags_are_valid(const char *text);
/* An object. Of two tags with one key, the later counts. NULL gives an empty one. */
json_t *tags_as_typed(const char *text);
/* The same, with secrets masked. */
json_t *tags_json(const char *text);
