/* A text that stands for a described struct, so that a text_index can tell whether it has seen an equal one. */
#pragma once

#include "base/buffer.h"
#include "model/object.h"

/* Two objects of one type give the same text only if their values are equal. Qualities are no part of it. */
void object_append_key(struct buffer *key, const struct object_type *type, const void *object);
/* Does the same for one field. */
void value_append_key(struct buffer *key, struct value value);
