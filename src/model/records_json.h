/* A record as the JSON object that a recording holds. */
#pragma once

#include "base/buffer.h"
#include "model/records.h"

#include <jansson.h>

/* Appends a line of JSON for each record, kind by kind. The run's record comes first. */
void records_append_lines(struct buffer *out, const struct records *records);
/* Puts the record in the set, and returns its kind. It ignores NULL and a record of an unknown kind, and returns NULL.
 */
const struct field *records_take_json(struct records *records, const json_t *json);
/* Does the same for a record as text, and ignores text that is no JSON. */
void records_take_text(struct records *records, const char *text, size_t size);
