#include "store/block_scanner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define READ_SIZE 16384

static bool read_more(struct block_scanner *scanner)
{
    const struct block_source *source = &scanner->source;
    off_t offset = scanner->window_start + (off_t)scanner->window.size;
    if (offset < source->file_size) {
        size_t wanted = source->file_size - offset < READ_SIZE ? (size_t)(source->file_size - offset) : READ_SIZE;
        ssize_t size = pread(source->fd, buffer_reserve(&scanner->window, wanted), wanted, offset);
        if (size < 0)
            scanner->read_error = errno;
        buffer_truncate(&scanner->window, scanner->window.size + (size > 0 ? (size_t)size : 0));
        return size > 0;
    }
    size_t used = (size_t)(offset - source->file_size);
    if (!source->tail || used >= source->tail->size)
        return false;
    buffer_append(&scanner->window, source->tail->data + used, source->tail->size - used);
    return true;
}

/* Points at the current position, and returns how many bytes are there: fewer than `wanted` only at the end. */
static size_t peek(struct block_scanner *scanner, size_t wanted, const uint8_t **bytes)
{
    size_t skipped = (size_t)(scanner->position - scanner->window_start);
    if (scanner->window.size - skipped < wanted) {
        buffer_drop_front(&scanner->window, skipped);
        scanner->window_start = scanner->position;
        skipped = 0;
        while (scanner->window.size < wanted && read_more(scanner))
            ;
    }
    *bytes = (const uint8_t *)buffer_text(&scanner->window) + skipped;
    return scanner->window.size - skipped;
}

static void skip_to_next_marker(struct block_scanner *scanner, const uint8_t *bytes, size_t size)
{
    const uint8_t *next = memchr(bytes + 1, (unsigned char)BLOCK_MARKER[0], size - 1);
    scanner->position += next ? next - bytes : (off_t)size;
}

bool scanner_next(struct block_scanner *scanner, struct block_header *header, const uint8_t **payload)
{
    const uint8_t *bytes;
    for (size_t size; (size = peek(scanner, BLOCK_HEADER_SIZE, &bytes)) > 0;) {
        bool ends_early = size < BLOCK_HEADER_SIZE;
        if (!ends_early && block_parse_header(bytes, header)) {
            size_t whole = BLOCK_HEADER_SIZE + (size_t)header->size;
            size = peek(scanner, whole, &bytes);
            ends_early = size < whole;
            if (!ends_early && block_is_intact(bytes, header)) {
                /* A block that was cut off, and then followed by more, is damage. */
                scanner->damaged_places += scanner->cut_off;
                scanner->cut_off = scanner->in_damage = false;
                scanner->position += (off_t)whole;
                *payload = bytes + BLOCK_HEADER_SIZE;
                return true;
            }
        }
        if (!scanner->in_damage) {
            scanner->in_damage = true;
            scanner->cut_off = ends_early;
            scanner->damaged_places += !ends_early;
        }
        skip_to_next_marker(scanner, bytes, size);
    }
    return false;
}

void scanner_free(struct block_scanner *scanner)
{
    buffer_free(&scanner->window);
}
