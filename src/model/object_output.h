/* Writes described structs as JSON text, for callers that need no tree. */
#pragma once

#include "base/buffer.h"
#include "model/object.h"

/* Appends one line, without its end. */
void object_append_json(struct buffer *out, const struct object_type *type, const void *object);
/* These two print indented JSON on stdout. The second prints an array. */
void object_print_json(const struct object_type *type, const void *object);
void objects_print_json(const struct object_type *type, const void *items, size_t count);
