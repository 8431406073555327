/* Writes described structs as JSON text and reads them back, for callers that need no tree. */
#pragma once

#include "base/buffer.h"
#include "model/object.h"

#include <stdio.h>

/* Appends one line, without its end. */
void object_append_json(struct buffer *out, const struct object_type *type, const void *object);
void object_append_indented_json(struct buffer *out, const struct object_type *type, const void *object);
/* These two print indented JSON on stdout. The second prints an array. */
void object_print_json(const struct object_type *type, const void *object);
void objects_print_json(const struct object_type *type, const void *items, size_t count);

/* These two initialize the object, and fill it from a file. They return false, with every field unknown, unless the
 * file holds a JSON object. `file` may be NULL. */
bool object_read_json(FILE *file, const struct object_type *type, void *object);
bool object_load_json(const char *path, const struct object_type *type, void *object);
