#include "profile/python/frame_copies.h"

#define POOL_BYTES (256 << 10)
#define MAX_COPIES 640
/* Copying this much more costs about as much as one more read. */
#define NEIGHBOUR_BYTES 4096
/* This takes in most frames' variables too. */
#define FRAME_BYTES 512

static struct {
    struct address_space *space;
    const struct frame_addresses *likely;
    size_t used, count;
    struct memory_copy copies[MAX_COPIES];
    uint8_t bytes[POOL_BYTES];
} pool;

void frame_copies_begin(struct address_space *space, const struct frame_addresses *likely)
{
    pool.space = space;
    pool.likely = likely;
    pool.used = pool.count = 0;
}

static struct memory_copy add(uint64_t start, uint64_t size, uint64_t least)
{
    uint8_t *data = pool.bytes + pool.used;
    if (pool.count == MAX_COPIES || size > POOL_BYTES - pool.used)
        return (struct memory_copy){0};
    size_t got = address_space_read_some(pool.space, start, data, size);
    /* The heap may have grown since its mapping was last read. */
    if (got && got < least && address_space_read(pool.space, start + got, data + got, least - got))
        got = least;
    pool.used += got;
    return pool.copies[pool.count++] = (struct memory_copy){start, start + got, data};
}

struct memory_copy frame_copies_add(uint64_t start, uint64_t size)
{
    return add(start, size, 0);
}

struct memory_copy frame_copies_get(uint64_t address, size_t size)
{
    for (size_t i = pool.count; i-- > 0;)
        if (memory_copy_has(pool.copies[i], address, size))
            return pool.copies[i];
    uint64_t first = address, last = address;
    /* Enough must be left for the other frames, each on its own. */
    if (pool.used < POOL_BYTES / 4) {
        ARRAY_EACH (other, *pool.likely) {
            if (*other < first && first - *other < NEIGHBOUR_BYTES && last - *other < POOL_BYTES / 8)
                first = *other;
            else if (*other > last && *other - last < NEIGHBOUR_BYTES && *other - first < POOL_BYTES / 8)
                last = *other;
        }
    }
    struct memory_copy copy = add(first, last - first + (pool.used < POOL_BYTES / 2 ? FRAME_BYTES : size), size);
    if (!memory_copy_has(copy, address, size) && first != address)
        copy = add(address, size, size);
    return memory_copy_has(copy, address, size) ? copy : (struct memory_copy){0};
}
