/* A record as the JSON object that a recording holds. */
#pragma once

#include "model/records.h"

#include <jansson.h>

json_t *record_to_json(const struct field *kind, const void *record);
/* Puts the record in the set, and returns its kind. It ignores one of an unknown kind, and returns NULL. */
const struct field *records_take_json(struct records *records, const json_t *json);
