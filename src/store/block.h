/* The blocks of a recording, and the integers inside them. docs/file-format.md is the specification. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

#define BLOCK_MARKER "\xf7JMR"
#define BLOCK_MARKER_SIZE 4
#define BLOCK_HEADER_SIZE 20
#define BLOCK_LARGEST_PAYLOAD (4U << 20)
#define BLOCK_VERSION 1

enum block_type {
    BLOCK_RECORDS = 1,
    BLOCK_DEFLATED_RECORDS = 2,
    BLOCK_SAMPLES = 3,
    BLOCK_PROFILE = 4,
};

/* The low two bits of each token in a frame hold its kind. */
enum token_kind {
    TOKEN_END,
    TOKEN_CHANGE,
    TOKEN_UNCHANGED,
    TOKEN_ABSENT,
};

struct block_header {
    uint8_t type, version;
    uint32_t sequence, size, checksum;
};

void block_append(struct buffer *out, enum block_type type, uint32_t sequence, const void *payload, size_t size);
/* Returns false unless the bytes are an intact header. */
bool block_parse_header(const uint8_t *bytes, struct block_header *header);
/* `bytes` is the whole block. */
bool block_is_intact(const uint8_t *bytes, const struct block_header *header);
