#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    buffer->data = xgrow(buffer->data, &buffer->capacity, buffer->size + extra + 1, 1);
    return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    char *end = buffer_reserve(buffer, size);
    if (size)
        memcpy(end, data, size);
    buffer_truncate(buffer, buffer->size + size);
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t room = 128;
    for (;;) {
        va_list args;
        va_start(args, format);
        int length = vsnprintf(buffer_reserve(buffer, room), room + 1, format, args);
        va_end(args);
        if (length < 0 || (size_t)length <= room) {
            buffer_truncate(buffer, buffer->size + (length < 0 ? 0 : (size_t)length));
            return;
        }
        room = (size_t)length;
    }
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    if (!size)
        return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_truncate(buffer, buffer->size - size);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
