/* The zlib streams in a recording's blocks. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Each fills an empty buffer, which the caller frees even after a failure. */
bool compression_pack(const struct buffer *plain, struct buffer *packed);
/* Returns false if the stream is broken, or holds more than `most` bytes. */
bool compression_unpack(const void *packed, size_t size, size_t most, struct buffer *plain);
