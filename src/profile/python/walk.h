/* One try at following a thread's frames, which rejects what cannot be a stack. */
#pragma once

#include "profile/python/code_cache.h"
#include "profile/python/frame_copies.h"

struct frame {
    uint64_t address, caller, code_address, globals;
    uint64_t instruction; /* It is an address from 3.11, and an offset before. */
    int32_t copy_index;
    bool is_shim;          /* It marks a call from C, and has no code. */
    bool is_entry;         /* On 3.11, it was called from C. */
    bool is_on_data_stack; /* A generator's frame is not. */
    bool is_running;       /* From 3.11 to 3.13, this says that it is in no direct call to another frame. */
    bool is_freed;
    struct python_code *code;
};

struct walk {
    const struct python_runtime *runtime;
    struct code_cache *cache;
    struct memory_copy chunk;
    struct frame *innermost, *end; /* The outer frames have the higher addresses. */
    bool is_cut, is_last_try;
    bool has_moved; /* By the time of the copy, the frame at `top` no longer seemed to be the one that ran. */
};

/* Set `runtime`, `cache` and `is_last_try` first. The frames are valid until the next walk. */
bool walk_frames(struct walk *walk, const struct stack_top *top, const struct frame_addresses *likely);
/* Returns the copy from which this frame of the last walk was read. */
struct memory_copy walk_frame_copy(const struct walk *walk, const struct frame *frame);
