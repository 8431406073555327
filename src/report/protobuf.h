/* Appends the fields of a message in protobuf's encoding. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

void protobuf_add_integer(struct buffer *out, unsigned field, uint64_t value);
void protobuf_add_double(struct buffer *out, unsigned field, double value);
void protobuf_add_float(struct buffer *out, unsigned field, float value);
/* Readers refuse a string that is not UTF-8, so other bytes become U+FFFD. */
void protobuf_add_string(struct buffer *out, unsigned field, const char *text);
/* Adds a message, or packed numbers. Empties `content`. */
void protobuf_add_message(struct buffer *out, unsigned field, struct buffer *content);

void append_little_endian(struct buffer *out, uint64_t value, size_t size);
