/* Walks the intact blocks of a file in bounded memory, stepping over whatever lies between them. */
#pragma once

#include "base/buffer.h"
#include "store/block.h"

#include <sys/types.h>

/* A source is a file, followed by the bytes that could not be written to it. */
struct block_source {
    int fd; /* It is -1 if there is no file. */
    off_t file_size;
    const struct buffer *tail; /* It may be NULL. */
};

struct block_scanner {
    struct block_source source;
    struct buffer window;
    off_t window_start, position;

    size_t damaged_places;
    bool in_damage;
    bool cut_off; /* The source ends inside a block. */
    int read_error;
};

/* The payload is valid until the next call. */
bool scanner_next(struct block_scanner *scanner, struct block_header *header, const uint8_t **payload);
void scanner_free(struct block_scanner *scanner);
