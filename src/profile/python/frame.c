#include "profile/python/frame.h"

#define OWNED_BY_THREAD 0
#define OWNED_BY_FRAME_OBJECT 2

size_t frame_header_size(const struct python_layout *layout)
{
    return layout->thread.chunk ? layout->frame.locals : layout->frame.instruction + sizeof(int32_t);
}

bool frame_read(const struct python_runtime *runtime, uint64_t address, struct frame *frame)
{
    const struct python_layout *layout = runtime->layout;
    struct memory_copy memory = {0};
    if (address % sizeof(uint64_t) || !(memory = frame_copies_get(address, frame_header_size(layout))).data)
        return false;
    const uint8_t *copy = memory.data + (address - memory.start);
    *frame = (struct frame){address, word_at(copy, layout->frame.caller),
                            word_at(copy, layout->frame.code) & ~(uint64_t)REFERENCE_TAGS,
                            word_at(copy, layout->frame.globals)};
    if (!layout->thread.chunk) {
        frame->instruction = (uint64_t)(int64_t)int_at(copy, layout->frame.instruction);
        frame->is_freed = !word_at(copy, 0);
        return word_at(copy, layout->object.type) == runtime->frame_type;
    }
    uint8_t owner = copy[layout->frame.owner];
    frame->instruction = word_at(copy, layout->frame.instruction);
    frame->copy_index = layout->frame.copy_index ? int_at(copy, layout->frame.copy_index) : 0;
    frame->is_shim = layout->frame.first_c_owner && owner >= layout->frame.first_c_owner;
    frame->is_entry = layout->frame.is_entry && copy[layout->frame.is_entry];
    frame->is_on_data_stack = owner == OWNED_BY_THREAD;
    frame->saved_top = layout->frame.saved_top ? int_at(copy, layout->frame.saved_top) : 0;
    return owner <= OWNED_BY_FRAME_OBJECT || owner <= layout->frame.first_c_owner + 1;
}
