#include "profile/python/walk.h"

#include "profile/python/data_stack.h"

/* From 3.12, each call from C has a frame of its own. */
#define MAX_FRAMES (2 * MAX_SEEN_FRAMES + 2)
/* The frames beyond what a stack holds make up for those that turn out to have no name. */
#define MAX_CODE_FRAMES (MAX_SEEN_FRAMES + 16)
/* The thread may make calls between the reading of its state and of its frames. */
#define SPARE_BYTES 2048
#define MAX_CHUNK_BYTES (32 << 10)
#define GENERATOR_SITES 509
#define GENERATOR_CHECKS 2
#define SUSPICION_STEP 8
#define MAX_SUSPICION 32

static struct frame frames[MAX_FRAMES];
/* These instructions, of whichever process, have been seen to run a generator, which the data stack does not show. */
static uint64_t generator_sites[GENERATOR_SITES];

static bool is_at_generator_site(const struct frame *frame)
{
    return generator_sites[frame->instruction % GENERATOR_SITES] == frame->instruction;
}

static bool is_generator(const struct frame *frame)
{
    return !frame->is_shim && !frame->is_on_data_stack;
}

static bool holds_generator(const struct walk *walk, const struct frame *frame, const struct frame *generator)
{
    const struct python_layout *layout = walk->runtime->layout;
    for (uint64_t at = frame->address + layout->frame.locals;
         at < frame->address + frame->size && memory_copy_has(walk->chunk, at, 8); at += 8)
        if ((word_at(walk->chunk.data, at - walk->chunk.start) & ~(uint64_t)REFERENCE_TAGS) ==
            generator->address - layout->generator.frame)
            return true;
    return false;
}

/* Adds the generators from `address` outwards, and returns where they lead. They are read at another moment than the
 * data stack, when one may have yielded and lost its caller, and a shim may have been written over. */
static uint64_t add_generators(struct walk *walk, uint64_t address)
{
    struct frame frame;
    for (size_t steps = 0; steps < MAX_FRAMES && !memory_copy_has(walk->chunk, address, 1); steps++) {
        if (!frame_read(walk->runtime, address, &frame) || frame.is_on_data_stack || walk->end == frames + MAX_FRAMES)
            return 0;
        if (!frame.is_shim)
            *walk->end++ = frame;
        address = frame.caller;
    }
    return address;
}

/* Adds a frame of the data stack, if it can be the caller of the last one. `is_linked` says that pointers led to it. */
static bool add_caller(struct walk *walk, const struct frame *caller, bool is_linked, bool has_moved)
{
    const struct frame *last = walk->end - 1;
    if (walk->end == frames || walk->end == frames + MAX_FRAMES)
        return false;
    *walk->end++ = *caller;
    if (!is_generator(last))
        return is_linked ||
               (has_moved && !memory_copy_has(walk->chunk, last->caller, 1) && !is_at_generator_site(caller) &&
                (caller->saved_top == RUNNING || !walk->runtime->layout->frame.saved_top));
    if (is_linked)
        generator_sites[caller->instruction % GENERATOR_SITES] = caller->instruction;
    return is_linked || holds_generator(walk, caller, last);
}

/* Returns the frame of a generator that may have been innermost when the thread's state was read, or 0. It is read
 * here, ahead of the data stack, since it may soon yield. */
static uint64_t find_generator(const struct walk *walk, const struct stack_top *top)
{
    struct frame frame;
    uint64_t address = walk->runtime->layout->thread.exception ? top->generator : top->frame;
    bool is_in_chunk = address >= top->chunk && address < top->chunk_top;
    return address && !is_in_chunk && frame_read(walk->runtime, address, &frame) && is_generator(&frame) ? address : 0;
}

/* A generator that ends leaves its address to the next one. Where that often happens during a read, even a read that
 * looks whole may join one generator to the other's caller. */
static bool is_fleeting(const struct walk *walk, const struct frame *frame)
{
    size_t size = frame_header_size(walk->runtime->layout);
    struct memory_copy before = walk_frame_copy(walk, frame);
    bool is_replaced = false, stands_still = before.data && frame->caller;
    for (int i = 0; i < GENERATOR_CHECKS; i++) {
        uint8_t now[MAX_PYTHON_STRUCT_BYTES];
        if (!address_space_read(walk->runtime->space, frame->address, now, size))
            return true;
        uint64_t code = word_at(now, walk->runtime->layout->frame.code) & ~(uint64_t)REFERENCE_TAGS;
        is_replaced |= code && code != frame->code_address;
        stands_still = stands_still && memcmp(now, before.data + (frame->address - before.start), size) == 0;
    }
    struct python_code *code = code_cache_peek(walk->cache, frame->code_address, frame->globals);
    if (!code)
        return true;
    if (is_replaced && code->suspicion < MAX_SUSPICION)
        code->suspicion += SUSPICION_STEP;
    else if (code->suspicion)
        code->suspicion--;
    return is_replaced || (code->suspicion > SUSPICION_STEP && !stands_still);
}

/* Adds the frames down to the first of the chunk. */
static bool follow_data_stack(struct walk *walk, const struct stack_top *top, uint64_t generator)
{
    struct data_stack stack = data_stack_read(walk->cache, walk->chunk, top->chunk_top);
    if (!stack.count)
        return false;
    const struct frame *last = stack.frames + stack.count - 1, *frame = last;
    bool has_moved = last->address + last->size != top->chunk_top;
    while (frame > stack.frames && frame->address >= top->chunk_top)
        frame--;
    uint64_t consumer = generator ? add_generators(walk, generator) : 0;
    bool is_outer = consumer && (consumer < frame->address || !memory_copy_has(walk->chunk, consumer, 1));
    bool was_in_generator = walk->end > frames && !is_outer;
    if (was_in_generator && !is_fleeting(walk, frames)) {
        if (frame->address + frame->size != top->chunk_top ||
            !add_caller(walk, frame, consumer == frame->address && !has_moved, false))
            return false;
    } else if (!was_in_generator && (stack.is_in_generator || (has_moved && is_at_generator_site(last)))) {
        /* Generators have had their share already, when the state showed one. */
        return false;
    } else {
        frames[0] = *(frame = last);
        walk->end = frames + 1;
    }
    for (; frame > stack.frames; frame--)
        if (!add_caller(walk, frame - 1, add_generators(walk, frame->caller) == frame[-1].address, has_moved))
            return false;
    return true;
}

static bool follow_callers(struct walk *walk, uint64_t address)
{
    uint64_t earlier = 0;
    size_t count = 0, named = (size_t)(walk->end - frames);
    while (address && walk->end < frames + MAX_FRAMES && named < MAX_CODE_FRAMES) {
        struct frame *frame = walk->end++;
        if (address == earlier || !frame_read(walk->runtime, address, frame))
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
    return walk->end > frames;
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

static bool find_code(struct walk *walk)
{
    const struct frame *below = NULL;
    bool has_code = false;
    for (struct frame *frame = walk->end; frame-- > walk->innermost;) {
        if (frame->is_shim)
            continue;
        bool is_in_chunk = memory_copy_has(walk->chunk, frame->address, 1);
        /* There is a true gap only where a frame that is being set up or cleared has run a finalizer. */
        if (below && is_in_chunk && frame->address != below->address + below->code->frame_size && !walk->is_last_try)
            return false;
        bool is_innermost = frame->code_address == walk->innermost->code_address;
        enum code_place place = !has_code && !walk->is_cut ? CODE_OUTERMOST
                                : is_innermost             ? CODE_INNERMOST
                                                           : CODE_BETWEEN;
        if (!(frame->code = code_cache_get(walk->cache, frame->code_address, frame->globals, place)))
            return false;
        /* The code that gave the size may have been replaced. */
        if (frame->size && frame->size != frame->code->frame_size)
            return false;
        below = is_in_chunk ? frame : below;
        has_code = true;
    }
    return true;
}

bool walk_frames(struct walk *walk, const struct stack_top *top, const struct frame_addresses *likely)
{
    frame_copies_begin(walk->runtime->space, likely);
    code_cache_begin_stack();
    walk->innermost = walk->end = frames;
    walk->chunk = (struct memory_copy){0};
    uint64_t address = top->frame;
    if (top->chunk) {
        uint64_t generator = find_generator(walk, top);
        uint64_t start = top->chunk_top - top->chunk > MAX_CHUNK_BYTES ? top->chunk_top - MAX_CHUNK_BYTES : top->chunk;
        walk->chunk = frame_copies_add(start, top->chunk_top - start + SPARE_BYTES);
        if (start == top->chunk && !walk->follows_state) {
            if (!follow_data_stack(walk, top, generator))
                return false;
            address = walk->end[-1].caller;
        }
    }
    if (!follow_callers(walk, address) || !find_code(walk))
        return false;
    if (!walk->is_cut && !has_true_root(walk)) {
        /* A thread can start in a generator, and a greenlet's stack can start anywhere. */
        if (!walk->is_last_try)
            return false;
        walk->is_cut = true;
    }
    return true;
}

struct memory_copy walk_frame_copy(const struct walk *walk, const struct frame *frame)
{
    return frame_copies_get(frame->address, frame_header_size(walk->runtime->layout));
}
