#include "profile/python/walk.h"

/* From 3.12, each call from C has a frame of its own. */
#define MAX_FRAMES (2 * MAX_SEEN_FRAMES + 2)
#define MAX_NEW_FRAMES 16
/* The thread may make calls between the reading of its state and of its frames. */
#define SPARE_BYTES 1024
#define MAX_CHUNK_BYTES (32 << 10)
#define OWNED_BY_THREAD 0
#define OWNED_BY_FRAME_OBJECT 2
/* From 3.14, the lowest bits of a reference say how it is counted. */
#define REFERENCE_TAGS 3

static struct frame frames[MAX_NEW_FRAMES + MAX_FRAMES];

static size_t frame_header_size(const struct python_layout *layout)
{
    return layout->thread.chunk ? layout->frame.locals : layout->frame.instruction + sizeof(int32_t);
}

static bool read_frame(const struct python_runtime *runtime, uint64_t address, struct frame *frame)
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
    frame->is_running = layout->frame.saved_top && int_at(copy, layout->frame.saved_top) < 0;
    return owner <= OWNED_BY_FRAME_OBJECT || owner <= layout->frame.first_c_owner + 1;
}

static bool follow_callers(struct walk *walk, uint64_t address)
{
    walk->innermost = walk->end = frames + MAX_NEW_FRAMES;
    uint64_t earlier = 0;
    size_t count = 0, named = 0;
    /* The frames beyond what a stack holds make up for those that turn out to have returned. */
    while (address && count < MAX_FRAMES && named < MAX_SEEN_FRAMES + MAX_NEW_FRAMES) {
        struct frame *frame = walk->end++;
        if (address == earlier || !read_frame(walk->runtime, address, frame))
            return false;
        /* This is Brent's test for a cycle. */
        earlier = count & (count + 1) ? earlier : address;
        count++;
        named += !frame->is_shim;
        address = frame->caller;
        /* A pointer that leads nowhere makes the mappings be read again, so what can be seen to be torn ends here. */
        if (frame->is_on_data_stack && memory_copy_has(walk->chunk, address, 1) &&
            memory_copy_has(walk->chunk, frame->address, 1) && address >= frame->address)
            return false;
    }
    walk->is_cut = address;
    return count;
}

/* A generator that has yielded has lost its caller, and a freed frame's caller is another freed one. */
static bool has_true_root(const struct walk *walk)
{
    const struct python_layout *layout = walk->runtime->layout;
    const struct frame *root = walk->end - 1;
    if (layout->frame.first_c_owner)
        return root->is_shim;
    if (layout->frame.is_entry)
        return root->is_entry && root->is_on_data_stack;
    return !root->is_freed && !(root->code && root->code->is_generator);
}

static bool is_direct_call(const struct frame *caller, const struct frame *frame)
{
    return frame->is_on_data_stack && !frame->is_entry && !caller->is_shim;
}

/* Goes inwards, and drops the frames that had returned by the time of the copy. */
static bool find_code(struct walk *walk)
{
    const struct frame *below = NULL;
    bool has_code = false;
    for (struct frame *frame = walk->end; frame-- > walk->innermost;) {
        const struct frame *caller = frame + 1 < walk->end ? frame + 1 : NULL;
        if (frame->is_shim)
            continue;
        bool is_in_chunk = memory_copy_has(walk->chunk, frame->address, 1);
        /* 3.14 clears the code of a frame that returns. */
        if (caller && is_in_chunk && is_direct_call(caller, frame) && (caller->is_running || !frame->code_address) &&
            memory_copy_has(walk->chunk, caller->address, 1)) {
            walk->innermost = frame + 1;
            break;
        }
        /* There is a true gap only where a frame that is being set up or cleared has run a finalizer. */
        if (below && is_in_chunk && frame->address != below->address + below->code->frame_size && !walk->is_last_try)
            return false;
        bool is_innermost = frame->code_address == walk->innermost->code_address;
        enum code_place place = !has_code && !walk->is_cut ? CODE_OUTERMOST
                                : is_innermost             ? CODE_INNERMOST
                                                           : CODE_BETWEEN;
        if (!(frame->code = code_cache_get(walk->cache, frame->code_address, frame->globals, place)))
            return false;
        below = is_in_chunk ? frame : below;
        has_code = true;
    }
    return true;
}

/* Reads what lies after `below` on the data stack. That may be old bytes, so its code must be known already. */
static bool read_next_frame(const struct walk *walk, const struct frame *below, const struct frame *caller,
                            struct frame *frame)
{
    uint64_t address = below->address + below->code->frame_size;
    return memory_copy_has(walk->chunk, below->address, 1) &&
           memory_copy_has(walk->chunk, address, frame_header_size(walk->runtime->layout)) &&
           read_frame(walk->runtime, address, frame) && frame->caller == caller->address && frame->is_on_data_stack &&
           code_cache_has(walk->cache, frame->code_address) &&
           (frame->code = code_cache_get(walk->cache, frame->code_address, frame->globals, CODE_INNERMOST));
}

/* On 3.12, a short call from C may have returned to its shim between the two reads that find the innermost frame. */
static void add_call_from_shim(struct walk *walk, uint64_t chunk_top)
{
    const struct frame *shim = walk->innermost, *below = shim;
    while (below < walk->end && !(below->code && memory_copy_has(walk->chunk, below->address, 1)))
        below++;
    struct frame *frame = walk->innermost - 1;
    if (shim->is_shim && below < walk->end && read_next_frame(walk, below, shim, frame) &&
        frame->address + frame->code->frame_size == chunk_top)
        walk->innermost = frame;
}

/* Adds the direct calls that had been made by the time of the copy. Dropping returns alone would favour callers. */
static void add_new_calls(struct walk *walk)
{
    const struct python_layout *layout = walk->runtime->layout;
    for (struct frame *caller = walk->innermost; caller > frames && caller->code && !caller->is_running; caller--) {
        struct frame *frame = caller - 1;
        if (!read_next_frame(walk, caller, caller, frame) || frame->is_entry)
            return;
        if (frame->is_running || !layout->frame.saved_top)
            walk->innermost = frame;
    }
}

bool walk_frames(struct walk *walk, const struct stack_top *top, const struct frame_addresses *likely)
{
    frame_copies_begin(walk->runtime->space, likely);
    walk->chunk = (struct memory_copy){0};
    if (top->chunk) {
        uint64_t start = top->chunk_top - top->chunk > MAX_CHUNK_BYTES ? top->chunk_top - MAX_CHUNK_BYTES : top->chunk;
        walk->chunk = frame_copies_add(start, top->chunk_top - start + SPARE_BYTES);
    }
    code_cache_begin_stack();
    if (!follow_callers(walk, top->frame) || !find_code(walk))
        return false;
    if (!walk->is_cut && !has_true_root(walk)) {
        /* A thread can start in a generator, and a greenlet's stack can start anywhere. */
        if (!walk->is_last_try)
            return false;
        walk->is_cut = true;
    }
    add_new_calls(walk);
    const struct frame *innermost = walk->innermost;
    walk->has_moved = innermost->address != top->frame ||
                      (walk->runtime->layout->frame.saved_top && innermost->is_on_data_stack && !innermost->is_running);
    add_call_from_shim(walk, top->chunk_top);
    return true;
}

struct memory_copy walk_frame_copy(const struct walk *walk, const struct frame *frame)
{
    return frame_copies_get(frame->address, frame_header_size(walk->runtime->layout));
}
