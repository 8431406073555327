/* What is read of one of the interpreter's frames. */
#pragma once

#include "profile/python/code_cache.h"
#include "profile/python/frame_copies.h"

/* From 3.14, the lowest bits of a reference say how it is counted. */
#define REFERENCE_TAGS 3
/* From 3.11 to 3.13, a frame has this saved top while it runs bytecode or C, and at no other time. */
#define RUNNING (-1)

struct frame {
    uint64_t address, caller, code_address, globals;
    uint64_t instruction; /* It is an address from 3.11, and an offset before. */
    int32_t copy_index, saved_top;
    uint32_t size;         /* Only data_stack_read sets this. */
    bool is_shim;          /* It marks a call from C, and has no code. */
    bool is_entry;         /* On 3.11, it was called from C. */
    bool is_on_data_stack; /* A generator's frame is not. */
    bool is_freed;
    struct python_code *code;
};

size_t frame_header_size(const struct python_layout *layout);
/* Returns false for what cannot be a frame. */
bool frame_read(const struct python_runtime *runtime, uint64_t address, struct frame *frame);
