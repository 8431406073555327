/* One try at following a thread's frames, which rejects what cannot be a stack. */
#pragma once

#include "profile/python/frame.h"

struct walk {
    const struct python_runtime *runtime;
    struct code_cache *cache;
    struct memory_copy chunk;
    struct frame *innermost, *end; /* The outer frames have the higher addresses. */
    bool is_cut, is_last_try;
    bool follows_state; /* It starts from the frame that the thread's state names, whatever the data stack shows. */
};

/* Set `runtime`, `cache`, `is_last_try` and `follows_state` first. The frames are valid until the next walk. */
bool walk_frames(struct walk *walk, const struct stack_top *top, const struct frame_addresses *likely);
/* Returns the copy from which this frame of the last walk was read. */
struct memory_copy walk_frame_copy(const struct walk *walk, const struct frame *frame);
