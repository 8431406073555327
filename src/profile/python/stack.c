#include "profile/python/stack.h"

#include "profile/python/frame_copies.h"

/* From 3.12, each call from C has a frame of its own. */
#define MAX_FRAMES (2 * MAX_SEEN_FRAMES + 2)
#define MAX_NEW_FRAMES 16
/* The thread may make calls between the reading of its state and of its frames. */
#define SPARE_BYTES 1024
#define MAX_CHUNK_BYTES (32 << 10)
#define WATCHED_BYTES 1024
#define WATCHED_CALLER_BYTES 256
/* Taking a new innermost frame after each torn read would favour long calls, so the same one is tried first. */
#define TRIES_FOR_ONE_TOP 4
#define TRIES 12
#define OWNED_BY_THREAD 0
/* From 3.14, the lowest bits of a reference say how it is counted. */
#define REFERENCE_TAGS 3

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
};

static struct frame frames[MAX_NEW_FRAMES + MAX_FRAMES];

/* Bytecode that runs changes this memory, and an extension that runs does not. */
static struct {
    const struct python_runtime *runtime;
    pid_t tid;
    struct stack_top top;
    struct memory_copy memory;
} watched;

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
    return owner <= layout->frame.first_c_owner + 1 || (layout->frame.is_entry && owner == 2);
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

static const struct frame *most_overdue(const struct walk *walk)
{
    const struct frame *chosen = walk->innermost;
    double highest = 0;
    for (const struct frame *frame = walk->innermost + 1; frame < walk->end; frame++) {
        double overdue = frame->is_shim ? 0 : code_cache_overdue(walk->cache, frame->code_address);
        if (overdue > highest) {
            highest = overdue;
            chosen = frame;
        }
    }
    return chosen;
}

/* Goes inwards, and drops the frames that had returned by the time of the copy. */
static bool find_code(struct walk *walk)
{
    const struct frame *overdue = most_overdue(walk), *below = NULL;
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
        bool checks = frame == overdue || frame->code_address == walk->innermost->code_address;
        if (!(frame->code = code_cache_get(walk->cache, frame->code_address, frame->globals, checks)))
            return false;
        below = is_in_chunk ? frame : below;
    }
    return true;
}

/* Adds the direct calls that had been made by the time of the copy. Dropping returns alone would favour callers. */
static void add_new_calls(struct walk *walk)
{
    const struct python_layout *layout = walk->runtime->layout;
    for (struct frame *caller = walk->innermost; caller > frames && caller->code && !caller->is_running; caller--) {
        struct frame *frame = caller - 1;
        uint64_t address = caller->address + caller->code->frame_size;
        if (!memory_copy_has(walk->chunk, caller->address, 1) ||
            !memory_copy_has(walk->chunk, address, frame_header_size(layout)) ||
            !read_frame(walk->runtime, address, frame) || frame->caller != caller->address ||
            !is_direct_call(caller, frame) || !code_cache_peek(walk->cache, frame->code_address))
            return;
        frame->code = code_cache_get(walk->cache, frame->code_address, frame->globals, true);
        if (frame->code && (frame->is_running || !layout->frame.saved_top))
            walk->innermost = frame;
    }
}

/* Gives it in units of two bytes. It is -1 in a frame that has not started. */
static int64_t find_instruction(const struct python_runtime *runtime, const struct frame *frame)
{
    const struct python_layout *layout = runtime->layout;
    if (!layout->thread.chunk)
        return (int64_t)frame->instruction < 0 ? -1 : (int64_t)frame->instruction / (layout->minor < 10 ? 2 : 1);
    uint64_t start = frame->code_address + layout->code.size;
    if (frame->copy_index) {
        /* The list of copies moves as it grows. */
        uint64_t copies = runtime_read_word(runtime, frame->code_address + layout->code.copies);
        start = runtime_read_word(runtime, copies + layout->code.first_copy + 8 * (uint64_t)frame->copy_index);
    }
    return (int64_t)(frame->instruction - start) / 2;
}

static bool name_frames(struct walk *walk, struct seen_stack *stack)
{
    stack->count = 0;
    stack->is_cut = walk->is_cut;
    for (const struct frame *frame = walk->innermost; frame < walk->end; frame++) {
        if (frame->is_shim)
            continue;
        int64_t instruction = find_instruction(walk->runtime, frame);
        if (walk->runtime->layout->thread.chunk && (instruction < -1 || instruction >= frame->code->length))
            return false;
        /* CPython's own tracebacks leave these out too. They are being set up, or are the interpreter's own. */
        if (frame->is_on_data_stack && instruction < frame->code->first_traceable)
            continue;
        if (stack->count == MAX_SEEN_FRAMES) {
            stack->is_cut = true;
            break;
        }
        uint32_t line = code_cache_line(walk->cache, frame->code, instruction < 0 ? 0 : (uint32_t)instruction);
        stack->frames[stack->count++] = (struct seen_frame){&frame->code->names, line};
    }
    return true;
}

static void remember(const struct walk *walk, struct python_thread *thread)
{
    thread->last_frames.count = 0;
    for (const struct frame *frame = walk->innermost; frame < walk->end; frame++)
        if (!memory_copy_has(walk->chunk, frame->address, 1))
            *ARRAY_PUSH(thread->last_frames) = frame->address;
}

/* On the data stack, the frames on both sides show a return and a call. Elsewhere, other objects lie there. */
static struct memory_copy memory_to_watch(const struct walk *walk)
{
    const struct frame *frame = walk->innermost;
    bool is_in_chunk = memory_copy_has(walk->chunk, frame->address, 1);
    struct memory_copy memory = frame_copies_get(frame->address, frame_header_size(walk->runtime->layout));
    uint64_t before = is_in_chunk ? WATCHED_CALLER_BYTES : 0;
    uint64_t start = frame->address - memory.start > before ? frame->address - before : memory.start;
    uint64_t size = is_in_chunk || !frame->code || frame->code->frame_size > WATCHED_BYTES ? WATCHED_BYTES
                                                                                           : frame->code->frame_size;
    return (struct memory_copy){start, memory.end - start > size ? start + size : memory.end,
                                memory.data + (start - memory.start)};
}

static bool try_reading(struct walk *walk, struct python_thread *thread, const struct stack_top *top,
                        struct seen_stack *stack)
{
    frame_copies_begin(walk->runtime->space, &thread->last_frames);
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
    return name_frames(walk, stack);
}

bool python_stack_read(struct python_threads *threads, struct code_cache *cache, pid_t tid, struct seen_stack *stack)
{
    struct walk walk = {threads->runtime, cache};
    struct python_thread *thread = NULL;
    struct stack_top top = {0};
    watched.tid = 0;
    for (int try = 0; try < TRIES; try++) {
        uint64_t last_frame = top.frame;
        if (try % TRIES_FOR_ONE_TOP == 0 && !(thread = python_threads_find(threads, tid, &top)))
            break;
        /* What looks torn is believed only of a thread that stays in one frame. */
        walk.is_last_try = try == TRIES - TRIES_FOR_ONE_TOP && top.frame == last_frame &&
                           runtime_read_word(walk.runtime, top.frame_pointer) == top.frame;
        if (!try_reading(&walk, thread, &top, stack))
            continue;
        watched.runtime = walk.runtime;
        watched.tid = try && !walk.is_last_try ? 0 : tid;
        watched.top = (struct stack_top){walk.innermost->address, top.frame_pointer};
        watched.memory = memory_to_watch(&walk);
        remember(&walk, thread);
        return true;
    }
    stack->count = 0;
    stack->is_cut = false;
    return false;
}

bool python_stack_is_unchanged(const struct python_runtime *runtime, pid_t tid)
{
    uint8_t copy[WATCHED_BYTES];
    size_t size = watched.memory.end - watched.memory.start;
    return watched.runtime == runtime && watched.tid == tid &&
           address_space_read(runtime->space, watched.memory.start, copy, size) &&
           memcmp(copy, watched.memory.data, size) == 0 &&
           runtime_read_word(runtime, watched.top.frame_pointer) == watched.top.frame;
}
