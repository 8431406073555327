/* The summary as summary.json holds it. */
#pragma once

#include "model/summary.h"

#include <jansson.h>
#include <stdio.h>

json_t *summary_to_json(const struct summary *summary);
/* Writes the same, indented. It holds only one item of a list at a time as JSON, which takes ten times a struct's room.
 */
void summary_write_json(FILE *out, const struct summary *summary);
/* The caller checks the schema. */
struct summary *summary_from_json(const json_t *json);
