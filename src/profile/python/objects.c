#include "profile/python/objects.h"

#include <utf8proc.h>

#define MAX_CHARACTERS 1024
/* Most objects fit, and so need one read. */
#define FIRST_READ_BYTES 256
/* Python decodes a file name's stray byte to this plus its value. */
#define ESCAPED_BYTES 0xdc00
#define REPLACEMENT_CHARACTER 0xfffd

struct object_start {
    uint64_t address;
    uint8_t copy[FIRST_READ_BYTES];
    size_t size;
};

static bool read_start(const struct python_runtime *runtime, uint64_t address, uint64_t type, size_t header_size,
                       struct object_start *start)
{
    start->address = address;
    start->size = address_space_read_some(runtime->space, address, start->copy, sizeof(start->copy));
    if (start->size < header_size && address_space_read(runtime->space, address, start->copy, header_size))
        start->size = header_size;
    return start->size >= header_size && word_at(start->copy, runtime->layout->object.type) == type;
}

static bool read_content(const struct python_runtime *runtime, const struct object_start *start, size_t offset,
                         uint8_t *data, size_t size)
{
    if (offset + size > start->size)
        return address_space_read(runtime->space, start->address + offset, data, size);
    memcpy(data, start->copy + offset, size);
    return true;
}

static char *encode(const uint8_t *data, size_t length, size_t width)
{
    utf8proc_uint8_t text[4 * MAX_CHARACTERS + 1], *end = text;
    for (size_t i = 0; i < length; i++) {
        utf8proc_int32_t character = 0;
        memcpy(&character, data + i * width, width);
        if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff)
            *end++ = (utf8proc_uint8_t)character;
        else
            end += utf8proc_encode_char(
                character && utf8proc_codepoint_valid(character) ? character : REPLACEMENT_CHARACTER, end);
    }
    *end = '\0';
    return xstrdup((const char *)text);
}

char *python_read_string(const struct python_runtime *runtime, uint64_t address)
{
    const struct python_layout *layout = runtime->layout;
    struct object_start start;
    if (!read_start(runtime, address, runtime->string_type, layout->string.ascii_data, &start))
        return NULL;
    uint32_t state = (uint32_t)int_at(start.copy, layout->string.state);
    size_t width = (state >> layout->string.kind_bit) & 7;
    uint64_t length = word_at(start.copy, layout->string.length);
    length = length < MAX_CHARACTERS ? length : MAX_CHARACTERS;
    size_t offset = (state >> layout->string.ascii_bit) & 1 ? layout->string.ascii_data : layout->string.compact_data;
    uint8_t data[4 * MAX_CHARACTERS];
    if (!((state >> layout->string.compact_bit) & 1) || (width != 1 && width != 2 && width != 4) ||
        !read_content(runtime, &start, offset, data, length * width))
        return NULL;
    return encode(data, length, width);
}

uint8_t *python_read_bytes(const struct python_runtime *runtime, uint64_t address, size_t most, size_t *size)
{
    const struct python_layout *layout = runtime->layout;
    struct object_start start;
    *size = 0;
    if (!read_start(runtime, address, runtime->bytes_type, layout->object.bytes, &start) ||
        word_at(start.copy, layout->object.size) > most)
        return NULL;
    size_t length = word_at(start.copy, layout->object.size);
    uint8_t *data = xmalloc(length + 1);
    if (!read_content(runtime, &start, layout->object.bytes, data, length)) {
        free(data);
        return NULL;
    }
    *size = length;
    return data;
}
