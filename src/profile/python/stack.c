#include "profile/python/stack.h"

#include "profile/python/walk.h"

#define WATCHED_BYTES 1024
#define WATCHED_CALLER_BYTES 256
/* Taking a new innermost frame after each torn read would favour long calls, so the same one is tried first. */
#define TRIES_FOR_ONE_TOP 8
#define TRIES (2 * TRIES_FOR_ONE_TOP + 1)

/* Bytecode that runs changes this memory, and an extension that runs does not. */
static struct {
    const struct python_runtime *runtime;
    pid_t tid;
    struct stack_top top;
    struct memory_copy memory;
} watched;

/* This is the innermost frame of the stack that was read last, if that frame has a name. */
static struct {
    const struct frame *frame;
    uint32_t instruction;
    struct memory_copy memory;
} innermost;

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
    innermost.frame = NULL;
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
        if (frame == walk->innermost) {
            innermost.frame = frame;
            innermost.instruction = (uint32_t)instruction;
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
    struct memory_copy memory = walk_frame_copy(walk, frame);
    uint64_t before = is_in_chunk ? WATCHED_CALLER_BYTES : 0;
    uint64_t start = frame->address - memory.start > before ? frame->address - before : memory.start;
    uint64_t size = is_in_chunk || !frame->code || frame->code->frame_size > WATCHED_BYTES ? WATCHED_BYTES
                                                                                           : frame->code->frame_size;
    return (struct memory_copy){start, memory.end - start > size ? start + size : memory.end,
                                memory.data + (start - memory.start)};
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
        walk.follows_state = try == TRIES - 1;
        walk.is_last_try = walk.follows_state && top.frame == last_frame;
        if (!walk_frames(&walk, &top, &thread->last_frames) || !name_frames(&walk, stack))
            continue;
        watched.runtime = walk.runtime;
        watched.tid = try && !walk.is_last_try ? 0 : tid;
        watched.top = (struct stack_top){walk.innermost->address, top.frame_pointer};
        watched.memory = memory_to_watch(&walk);
        innermost.memory = walk_frame_copy(&walk, walk.innermost);
        remember(&walk, thread);
        return true;
    }
    stack->count = 0;
    stack->is_cut = false;
    return false;
}

enum callee_proof python_stack_find_callee(struct code_cache *cache, struct code_names **names)
{
    return innermost.frame ? callee_find(cache, innermost.frame, innermost.instruction, innermost.memory, names)
                           : CALLEE_NONE;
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
