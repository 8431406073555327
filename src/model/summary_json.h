/* The summary as summary.json holds it. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

#include <jansson.h>
#include <stdio.h>

void summary_append_json_line(struct buffer *out, const struct summary *summary);
/* Writes indented JSON. It holds only one item of a list at a time as JSON, which takes ten times a struct's room. */
void summary_write_json(FILE *out, const struct summary *summary);
/* The caller checks the schema. */
struct summary *summary_from_json(const json_t *json);
