/* Any described struct as JSON, and back. */
#pragma once

#include "model/object.h"

#include <jansson.h>

/* Unless `quality` is NULL, that object gains an entry for each value that is not measured, under its JSON pointer. */
json_t *object_to_json(const struct object_type *type, const void *object, json_t *quality);
/* Does the same for an object that will stand at `pointer` in a larger document. */
json_t *object_to_json_under(const char *pointer, const struct object_type *type, const void *object, json_t *quality);
/* Fills an object whose fields are all unknown. Whatever is missing, misspelt or of another type stays unknown.
 * `quality` may be NULL. */
void object_from_json(const struct object_type *type, void *object, const json_t *json, const json_t *quality);
/* Initializes the object, fills it from `json`, and releases that. Returns whether `json` was an object. */
bool object_take_json(const struct object_type *type, void *object, json_t *json);
/* Gives the entry that a figure has under "quality". */
json_t *quality_to_json(struct figure figure);
/* Gives one value, without its quality. */
json_t *value_to_json(struct value value);
