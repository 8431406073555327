#include "store/block.h"

#include <string.h>
#include <zlib.h>

enum {
    AT_TYPE = 4,
    AT_VERSION = 5,
    AT_HEADER_CHECK = 6,
    AT_SEQUENCE = 8,
    AT_SIZE = 12,
    AT_CHECKSUM = 16,
};

static void put_little_endian(uint8_t *bytes, uint32_t value, int size)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

static uint32_t get_little_endian(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint32_t)bytes[i] << (8 * i);
    return value;
}

/* This check lets a reader trust the size before it has the payload, and so tell a cut-off block from a damaged one. */
static uint32_t header_check(const uint8_t *header)
{
    return crc32(crc32(0, header, AT_HEADER_CHECK), header + AT_SEQUENCE, AT_CHECKSUM - AT_SEQUENCE) & 0xffffU;
}

static uint32_t checksum(const uint8_t *header, const void *payload, size_t size)
{
    uLong sum = crc32(0, header, AT_CHECKSUM);
    return (uint32_t)(size ? crc32(sum, payload, (uInt)size) : sum);
}

void block_append(struct buffer *out, enum block_type type, uint32_t sequence, const void *payload, size_t size)
{
    uint8_t header[BLOCK_HEADER_SIZE] = BLOCK_MARKER;
    header[AT_TYPE] = (uint8_t)type;
    header[AT_VERSION] = BLOCK_VERSION;
    put_little_endian(header + AT_SEQUENCE, sequence, 4);
    put_little_endian(header + AT_SIZE, (uint32_t)size, 4);
    put_little_endian(header + AT_HEADER_CHECK, header_check(header), 2);
    put_little_endian(header + AT_CHECKSUM, checksum(header, payload, size), 4);
    buffer_append(out, header, sizeof(header));
    buffer_append(out, payload, size);
}

bool block_parse_header(const uint8_t *bytes, struct block_header *header)
{
    if (memcmp(bytes, BLOCK_MARKER, BLOCK_MARKER_SIZE) != 0 ||
        get_little_endian(bytes + AT_HEADER_CHECK, 2) != header_check(bytes))
        return false;
    *header = (struct block_header){
        .type = bytes[AT_TYPE],
        .version = bytes[AT_VERSION],
        .sequence = get_little_endian(bytes + AT_SEQUENCE, 4),
        .size = get_little_endian(bytes + AT_SIZE, 4),
        .checksum = get_little_endian(bytes + AT_CHECKSUM, 4),
    };
    return header->size <= BLOCK_LARGEST_PAYLOAD;
}

bool block_is_intact(const uint8_t *bytes, const struct block_header *header)
{
    return checksum(bytes, bytes + BLOCK_HEADER_SIZE, header->size) == header->checksum;
}
