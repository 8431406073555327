/* A growable array of bytes. A zeroed struct is empty, and the contents always end with a NUL that `size` leaves out.
 */
#pragma once

#include "base/attributes.h"

#include <stddef.h>

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/* Makes room for `extra` more bytes, and returns where they go. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_drop_front(struct buffer *buffer, size_t size);
const char *buffer_text(const struct buffer *buffer);
/* Hands the contents to the caller, who frees them, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
