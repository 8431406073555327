#include "profile/python/python.h"

#include "profile/python/callables.h"
#include "profile/python/stack.h"

#include <pthread.h>

/* A problem that loading or starting could explain is noted only once it has lasted for so many ticks. */
#define DOUBTFUL_TICKS 12
/* An interpreter that is not running is looked at in each of these first ticks, and then once in as many. */
#define EAGER_TICKS 16
/* The GIL ends with two conditions and two mutexes, whose sizes differ between architectures. */
#define GIL_FUTEX_BYTES (2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)))

struct python_reader {
    struct address_space *space;
    struct layers *layers;
    enum runtime_search state;
    uint32_t code_version;
    unsigned waited_ticks, doubtful_ticks;
    struct python_runtime runtime;
    struct python_threads threads;
    struct code_cache cache;
    uint64_t gil, gil_interpreter; /* The GIL's address was read from this interpreter. */
};

struct python_reader *python_new(struct address_space *space, struct layers *layers)
{
    return xmemdup(&(struct python_reader){space, layers, RUNTIME_STARTING}, sizeof(struct python_reader));
}

static void close_runtime(struct python_reader *reader)
{
    if (reader->state != RUNTIME_FOUND)
        return;
    python_threads_close(&reader->threads);
    code_cache_forget(&reader->cache);
    callables_forget(&reader->cache);
    reader->gil = reader->gil_interpreter = 0;
}

static void search(struct python_reader *reader)
{
    struct address_space *space = reader->space;
    struct runtime_problem problem;
    /* A search for an address at which nothing is mapped renews the list, which may lack a library that came later. */
    if (reader->state == RUNTIME_DOUBTFUL)
        address_space_find(space, UINT64_MAX);
    reader->code_version = space->code_version;
    if (space->memory < 0) {
        reader->state = runtime_is_named_like_python(space) ? RUNTIME_REFUSED : RUNTIME_ABSENT;
        if (reader->state == RUNTIME_REFUSED)
            layers_note_refusal(reader->layers, LAYER_PYTHON, space->pid);
        return;
    }
    reader->state = runtime_find(&reader->runtime, space, &problem);
    reader->doubtful_ticks = reader->state == RUNTIME_DOUBTFUL ? reader->doubtful_ticks + 1 : 0;
    if (reader->doubtful_ticks >= DOUBTFUL_TICKS)
        reader->state = RUNTIME_REFUSED;
    if (reader->state == RUNTIME_REFUSED)
        layers_note_problem(reader->layers, LAYER_PYTHON, problem.reason, problem.fix);
    if (reader->state == RUNTIME_FOUND) {
        python_threads_open(&reader->threads, &reader->runtime);
        reader->cache = (struct code_cache){&reader->runtime};
    }
}

static bool is_still_loaded(struct python_reader *reader)
{
    const struct mapping *mapping = address_space_find(reader->space, reader->runtime.code.start);
    return mapping && mapping->is_executable;
}

bool python_begin_tick(struct python_reader *reader)
{
    if (reader->code_version != reader->space->code_version) {
        reader->code_version = reader->space->code_version;
        if (reader->state != RUNTIME_FOUND || !is_still_loaded(reader)) {
            close_runtime(reader);
            reader->state = RUNTIME_STARTING;
            reader->waited_ticks = 0;
        }
    }
    if (reader->state == RUNTIME_DOUBTFUL ||
        (reader->state == RUNTIME_STARTING &&
         (++reader->waited_ticks < EAGER_TICKS || reader->waited_ticks % EAGER_TICKS == 0)))
        search(reader);
    reader->threads.may_update = true;
    reader->cache.tick++;
    return reader->state == RUNTIME_FOUND;
}

bool python_is_starting(const struct python_reader *reader)
{
    return reader->state == RUNTIME_STARTING || reader->state == RUNTIME_DOUBTFUL;
}

bool python_read_stack(struct python_reader *reader, pid_t tid, struct seen_stack *stack)
{
    return python_stack_read(&reader->threads, &reader->cache, tid, stack);
}

void python_add_callee(struct python_reader *reader, bool may_wait_for_gil, struct seen_stack *stack)
{
    struct code_names *names;
    enum callee_proof proof = python_stack_find_callee(&reader->cache, &names);
    /* Even the GIL's holder may not yet have come back from that wait. */
    if (proof == CALLEE_NONE || (proof == CALLEE_UNLESS_RETURNED && may_wait_for_gil && reader->threads.list.count > 1))
        return;
    memmove(stack->frames + 1, stack->frames, stack->count++ * sizeof(*stack->frames));
    stack->frames[0] = (struct seen_frame){names};
}

bool python_is_at_same_instruction(struct python_reader *reader, pid_t tid)
{
    return python_stack_is_unchanged(&reader->runtime, tid);
}

/* Returns the address of the main interpreter's GIL, or 0. */
static uint64_t find_gil(struct python_reader *reader)
{
    const struct python_runtime *runtime = &reader->runtime;
    if (runtime->layout->runtime.gil)
        return runtime->address + runtime->layout->runtime.gil;
    uint64_t interpreter = reader->threads.interpreter;
    if (!reader->gil || reader->gil_interpreter != interpreter)
        reader->gil = interpreter ? runtime_read_word(runtime, interpreter + runtime->gil_offset) : 0;
    reader->gil_interpreter = interpreter;
    return reader->gil;
}

pid_t python_gil_holder(struct python_reader *reader)
{
    const struct python_layout *layout = reader->runtime.layout;
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    uint64_t gil = find_gil(reader);
    if (!gil || !address_space_read(reader->space, gil, copy, layout->gil.condition) ||
        int_at(copy, layout->gil.locked) != 1)
        return 0;
    return python_threads_owner(&reader->threads, word_at(copy, layout->gil.holder));
}

bool python_is_gil_futex(struct python_reader *reader, uint64_t address)
{
    uint64_t gil = find_gil(reader);
    return gil && address - (gil + reader->runtime.layout->gil.condition) < GIL_FUTEX_BYTES;
}

const struct interpreter_code *python_interpreter_code(const struct python_reader *reader)
{
    return &reader->runtime.code;
}

void python_free(struct python_reader *reader)
{
    if (reader)
        close_runtime(reader);
    free(reader);
}
