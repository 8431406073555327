#include "profile/python/data_stack.h"

#define MAX_FRAMES 512
#define MAX_CODE_BYTES (16 << 20)

static struct frame frames[MAX_FRAMES];

/* Old bytes and variables never have this value, so every frame up to this address is live. */
static uint64_t find_last_running(const struct python_layout *layout, struct memory_copy chunk)
{
    size_t words = layout->frame.saved_top ? (chunk.end - chunk.start) / sizeof(uint64_t) : 0;
    while (words-- > 0)
        if (int_at(chunk.data, words * sizeof(uint64_t)) == RUNNING)
            return chunk.start + words * sizeof(uint64_t) - layout->frame.saved_top;
    return 0;
}

/* 3.14 clears the code of a frame that returns. */
static bool has_code(const struct frame *frame)
{
    return frame->is_on_data_stack && frame->code_address &&
           (frame->copy_index || frame->instruction - frame->code_address < MAX_CODE_BYTES);
}

struct data_stack data_stack_read(struct code_cache *cache, struct memory_copy chunk, uint64_t top)
{
    const struct python_layout *layout = cache->runtime->layout;
    struct data_stack stack = {frames};
    if (!memory_copy_has(chunk, chunk.start, layout->chunk.frames))
        return stack;
    /* The first chunk leaves one word unused. */
    uint64_t address = chunk.start + layout->chunk.frames + (word_at(chunk.data, layout->chunk.previous) ? 0 : 8);
    uint64_t last_running = find_last_running(layout, chunk);
    for (struct frame *frame = frames; frame < frames + MAX_FRAMES; address += frame++->size) {
        if (!memory_copy_has(chunk, address, frame_header_size(layout)) ||
            !frame_read(cache->runtime, address, frame) || !has_code(frame))
            break;
        const struct frame *below = frame > frames ? frame - 1 : NULL;
        bool is_direct = below && frame->caller == below->address && !frame->is_entry;
        bool is_in_doubt = layout->frame.saved_top && address > last_running;
        if (is_in_doubt && below && below->saved_top == RUNNING && (is_direct || address == top))
            break;
        if (below && frame->caller != below->address && memory_copy_has(chunk, frame->caller, 1))
            break;
        struct python_code *code = code_cache_peek(cache, frame->code_address, frame->globals);
        if (!code)
            break;
        frame->size = code->frame_size;
        size_t count = (size_t)(frame - frames) + 1;
        uint64_t offset = frame->instruction - frame->code_address - layout->code.size;
        bool has_started = frame->copy_index || (int64_t)offset / 2 >= code->first_traceable;
        if (!is_in_doubt) {
            /* The frame that made a generator stays behind without having started. */
            stack.count = has_started || frame->saved_top == RUNNING ? count : stack.count;
        } else if (!has_started && code->first_traceable < code->length) {
            stack = is_direct ? (struct data_stack){frames, count - 1} : stack;
            break;
        } else if (frame->saved_top > (int64_t)code->local_count) {
            /* A frame leaves with no values on its stack. */
            stack.count = count;
            stack.is_in_generator = true;
        } else if (code_cache_is_return(cache, code, frame->instruction)) {
            /* Its caller has not gone on yet. On 3.11 it counts as running until it has been cleared. */
            if (is_direct)
                stack = (struct data_stack){frames, layout->frame.is_entry ? count : count - 1};
            break;
        }
    }
    stack.count = address < last_running ? 0 : stack.count;
    return stack;
}
