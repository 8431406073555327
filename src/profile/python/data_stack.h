/* Which frames were live in one copy of a data stack's last chunk.
 *
 * Reading takes longer than a short call. Keeping only what two reads agree on would favour callers and frequent
 * functions, so the copy alone decides.
 */
#pragma once

#include "profile/python/frame.h"

/* The outermost frame comes first. The frames are valid until the next read. */
struct data_stack {
    const struct frame *frames;
    size_t count;
    bool is_in_generator; /* The innermost frame waits for another, which is not on the data stack. */
};

/* `top` is where the frames ended just before the copy. The result is empty if the copy is torn. */
struct data_stack data_stack_read(struct code_cache *cache, struct memory_copy chunk, uint64_t top);
