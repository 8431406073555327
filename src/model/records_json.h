/* A record as the JSON object that a recording holds. */
#pragma once

#include "base/buffer.h"
#include "model/records.h"

#include <jansson.h>

json_t *record_to_json(const struct field *kind, const void *record);
/* Appends a line of JSON for each record, kind by kind. The run's record comes first. */
void records_append_lines(struct buffer *out, const struct records *records);

struct taken_record {
    const struct field *kind; /* It is NULL for a record of an unknown kind, which is ignored. */
    size_t place;             /* This is its index among those of its kind. */
};

/* Puts the record in the set. `json` may be NULL. */
struct taken_record records_take_json(struct records *records, const json_t *json);
