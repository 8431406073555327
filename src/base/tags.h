/* Tags, written as KEY=VALUE and joined by commas. A comma that no KEY= follows belongs to the value. */
#pragma once

#include "base/lists.h"

#include <stdbool.h>

#define LONGEST_TAGS_BYTES 4096

/* Returns whether the text starts with KEY=. */
bool tags_are_valid(const char *text);
/* Adds the tags of `text`, which may be NULL, with no secret masked. Of two tags with one key, the later counts. */
void tags_parse(struct tags *tags, const char *text);
