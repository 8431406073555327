#include "report/protobuf.h"

#include "base/text.h"
#include "base/varint.h"

#include <string.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5,
};

void append_little_endian(struct buffer *out, uint64_t value, size_t size)
{
    for (; size; size--, value >>= 8)
        buffer_append(out, &(uint8_t){(uint8_t)value}, 1);
}

static void append_key(struct buffer *out, unsigned field, enum wire_type type)
{
    varint_append(out, field << 3 | type);
}

void protobuf_add_integer(struct buffer *out, unsigned field, uint64_t value)
{
    append_key(out, field, WIRE_VARINT);
    varint_append(out, value);
}

void protobuf_add_double(struct buffer *out, unsigned field, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    append_key(out, field, WIRE_64_BITS);
    append_little_endian(out, bits, sizeof(bits));
}

void protobuf_add_float(struct buffer *out, unsigned field, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    append_key(out, field, WIRE_32_BITS);
    append_little_endian(out, bits, sizeof(bits));
}

void protobuf_add_message(struct buffer *out, unsigned field, struct buffer *content)
{
    append_key(out, field, WIRE_BYTES);
    varint_append(out, content->size);
    buffer_append(out, content->data, content->size);
    buffer_free(content);
}

void protobuf_add_string(struct buffer *out, unsigned field, const char *text)
{
    struct buffer valid = {0};
    text_append_utf8(&valid, text);
    protobuf_add_message(out, field, &valid);
}
