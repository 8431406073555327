/* Integers of variable length, encoded as in Protocol Buffers. Recordings and TensorBoard's files both use them. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

void varint_append(struct buffer *out, uint64_t value);
/* Moves `*cursor` past the number. Returns false if the number is too long, or is cut off at `end`. */
bool varint_read(const uint8_t **cursor, const uint8_t *end, uint64_t *value);
/* Zigzag encoding keeps the varint of a small negative number short. */
uint64_t zigzag_encode(int64_t value);
int64_t zigzag_decode(uint64_t value);
