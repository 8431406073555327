#include "store/walker.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define READ_SIZE 16384

static bool read_more(struct walker *walker)
{
    const struct block_source *source = &walker->source;
    off_t offset = walker->window_start + (off_t)walker->window.size;
    if (offset < source->file_size) {
        size_t wanted = source->file_size - offset < READ_SIZE ? (size_t)(source->file_size - offset) : READ_SIZE;
        ssize_t size = pread(source->fd, buffer_reserve(&walker->window, wanted), wanted, offset);
        if (size < 0)
            walker->read_error = errno;
        buffer_truncate(&walker->window, walker->window.size + (size > 0 ? (size_t)size : 0));
        return size > 0;
    }
    size_t used = (size_t)(offset - source->file_size);
    if (!source->tail || used >= source->tail->size)
        return false;
    buffer_append(&walker->window, source->tail->data + used, source->tail->size - used);
    return true;
}

/* Points at the current position, and returns how many bytes are there: fewer than `wanted` only at the end. */
static size_t look(struct walker *walker, size_t wanted, const uint8_t **bytes)
{
    size_t skipped = (size_t)(walker->position - walker->window_start);
    if (walker->window.size - skipped < wanted) {
        buffer_drop_front(&walker->window, skipped);
        walker->window_start = walker->position;
        skipped = 0;
        while (walker->window.size < wanted && read_more(walker))
            ;
    }
    *bytes = (const uint8_t *)buffer_text(&walker->window) + skipped;
    return walker->window.size - skipped;
}

static void skip_to_next_marker(struct walker *walker, const uint8_t *bytes, size_t size)
{
    const uint8_t *next = memchr(bytes + 1, (unsigned char)BLOCK_MARKER[0], size - 1);
    walker->position += next ? next - bytes : (off_t)size;
}

bool walker_next(struct walker *walker, struct block_header *header, const uint8_t **payload)
{
    const uint8_t *bytes;
    for (size_t size; (size = look(walker, BLOCK_HEADER_SIZE, &bytes)) > 0;) {
        bool ends_early = size < BLOCK_HEADER_SIZE;
        if (!ends_early && block_parse_header(bytes, header)) {
            size_t whole = BLOCK_HEADER_SIZE + (size_t)header->size;
            size = look(walker, whole, &bytes);
            ends_early = size < whole;
            if (!ends_early && block_is_intact(bytes, header)) {
                /* A block that was cut off, and then followed by more, is damage. */
                walker->damaged_places += walker->cut_off;
                walker->cut_off = walker->in_damage = false;
                walker->position += (off_t)whole;
                *payload = bytes + BLOCK_HEADER_SIZE;
                return true;
            }
        }
        if (!walker->in_damage) {
            walker->in_damage = true;
            walker->cut_off = ends_early;
            walker->damaged_places += !ends_early;
        }
        skip_to_next_marker(walker, bytes, size);
    }
    return false;
}

void walker_free(struct walker *walker)
{
    buffer_free(&walker->window);
}
