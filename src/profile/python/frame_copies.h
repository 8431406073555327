/* Copies of the memory in which one stack's frames lie. Frames that lie close together take one read. */
#pragma once

#include "profile/python/threads.h"

struct memory_copy {
    uint64_t start, end;
    const uint8_t *data;
};

/* Drops all copies. They are kept for one stack at a time, of whichever process. */
void frame_copies_begin(struct address_space *space, const struct frame_addresses *likely);
/* Copies as much of this range as can be read, which may be none. */
struct memory_copy frame_copies_add(uint64_t start, uint64_t size);
/* Returns a copy that has this range, or an empty one. */
struct memory_copy frame_copies_get(uint64_t address, size_t size);

static inline bool memory_copy_has(struct memory_copy copy, uint64_t address, uint64_t size)
{
    return address >= copy.start && address < copy.end && size <= copy.end - address;
}
