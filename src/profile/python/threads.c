#include "profile/python/threads.h"

#include "base/file.h"
#include "base/scan.h"

#include <stdio.h>

#define MAX_THREADS 16384
/* The whole list is read again after this many updates, which drops the states of threads that have ended. */
#define UPDATES_BETWEEN_WALKS 256
#define MAX_NAMESPACES 33

/* Gives the thread's number in its own PID namespace, or 0 if that namespace is ours. */
static pid_t read_inner_tid(pid_t tid)
{
    char path[64];
    struct buffer status = {0};
    uint64_t numbers[MAX_NAMESPACES];
    snprintf(path, sizeof(path), "/proc/%d/status", (int)tid);
    const char *cursor = file_read_all(path, 1 << 20, &status) ? scan_after_key(buffer_text(&status), "NSpid:") : NULL;
    size_t count = cursor ? scan_u64s(&cursor, numbers, COUNT_OF(numbers)) : 0;
    buffer_free(&status);
    return count > 1 ? (pid_t)numbers[count - 1] : 0;
}

void python_threads_open(struct python_threads *threads, const struct python_runtime *runtime)
{
    *threads = (struct python_threads){runtime, .is_in_other_namespace = read_inner_tid(runtime->space->pid) != 0};
}

static bool read_state(const struct python_threads *threads, uint64_t state, uint8_t copy[MAX_PYTHON_STRUCT_BYTES])
{
    const struct python_layout *layout = threads->runtime->layout;
    size_t last = layout->thread.chunk_top ? layout->thread.chunk_top : layout->thread.id;
    return address_space_read(threads->runtime->space, state, copy, last + sizeof(uint64_t)) &&
           word_at(copy, layout->thread.interpreter) == threads->interpreter;
}

static bool find_top(const struct python_runtime *runtime, uint64_t state, const uint8_t *copy, struct stack_top *top)
{
    const struct python_layout *layout = runtime->layout;
    *top = (struct stack_top){word_at(copy, layout->thread.frame), state + layout->thread.frame};
    if (layout->thread.chunk) {
        top->chunk = word_at(copy, layout->thread.chunk);
        top->chunk_top = word_at(copy, layout->thread.chunk_top);
    }
    uint64_t exception = word_at(copy, layout->thread.exception);
    if (layout->thread.exception && exception != state + layout->thread.own_exception)
        top->generator = exception - layout->generator.exception + layout->generator.frame;
    /* 3.11 and 3.12 keep the innermost frame's address on the C stack. */
    if (top->frame && (layout->minor == 11 || layout->minor == 12)) {
        top->frame_pointer = top->frame + layout->thread.frame_in_c_frame;
        top->frame = runtime_read_word(runtime, top->frame_pointer);
    }
    return top->frame;
}

/* glibc's descriptor is right even after a fork, when the state may still have the parent's number. */
static pid_t read_own_tid(const struct python_runtime *runtime, const uint8_t *copy)
{
    if (!runtime->pthread_tid_offset)
        return (pid_t)word_at(copy, runtime->layout->thread.tid);
    return (pid_t)runtime_read_word(runtime,
                                    word_at(copy, runtime->layout->thread.pthread) + runtime->pthread_tid_offset);
}

/* A state that has never had a frame may be waiting for its thread to start, and has its maker's number until then. */
static void identify(const struct python_threads *threads, struct python_thread *thread, const uint8_t *copy)
{
    const struct python_layout *layout = threads->runtime->layout;
    bool has_run = word_at(copy, layout->thread.chunk ? layout->thread.chunk : layout->thread.frame);
    thread->pthread = word_at(copy, layout->thread.pthread);
    thread->own_tid = has_run ? read_own_tid(threads->runtime, copy) : 0;
    thread->tid = threads->is_in_other_namespace ? 0 : thread->own_tid;
}

static struct python_thread *find_by_state(const struct python_threads *threads, uint64_t state)
{
    /* The later of two entries for one address is the one that is still in use. */
    for (size_t i = threads->list.count; i-- > 0;)
        if (threads->list.items[i].state == state)
            return &threads->list.items[i];
    return NULL;
}

static void forget_all(struct python_threads *threads)
{
    ARRAY_EACH (thread, threads->list)
        free(thread->last_frames.items);
    threads->list.count = 0;
}

static void look_at_unconfirmed(struct python_threads *threads)
{
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    size_t kept = 0;
    ARRAY_EACH (thread, threads->list) {
        if (!thread->is_confirmed) {
            if (!read_state(threads, thread->state, copy) ||
                word_at(copy, threads->runtime->layout->thread.id) != thread->id) {
                free(thread->last_frames.items);
                continue;
            }
            identify(threads, thread, copy);
        }
        threads->list.items[kept++] = *thread;
    }
    threads->list.count = kept;
}

/* A new state goes to the head of the list and has a higher id, so the walk ends at the first one that is known. */
static bool add_new_states(struct python_threads *threads)
{
    const struct python_runtime *runtime = threads->runtime;
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    bool is_first_walk = !threads->list.count;
    uint64_t state = runtime_read_word(runtime, threads->interpreter + runtime->threads_offset), earlier = state;
    for (size_t steps = 1; state; steps++) {
        if (threads->list.count == MAX_THREADS || !read_state(threads, state, copy))
            return false;
        uint64_t id = word_at(copy, runtime->layout->thread.id);
        const struct python_thread *known = is_first_walk ? NULL : find_by_state(threads, state);
        if (known && known->id == id)
            break;
        struct python_thread *thread = ARRAY_PUSH(threads->list);
        *thread = (struct python_thread){state, id};
        identify(threads, thread, copy);
        /* This is Brent's test for a cycle. */
        earlier = steps & (steps - 1) ? earlier : state;
        if ((state = word_at(copy, runtime->layout->thread.next)) == earlier)
            return false;
    }
    return true;
}

static bool update(struct python_threads *threads)
{
    if (!threads->may_update)
        return false;
    threads->may_update = false;
    const struct python_runtime *runtime = threads->runtime;
    uint64_t interpreter = runtime_read_word(runtime, runtime->address + runtime->layout->runtime.main_interpreter);
    if (interpreter != threads->interpreter || !threads->updates_left) {
        forget_all(threads);
        threads->interpreter = interpreter;
        threads->updates_left = UPDATES_BETWEEN_WALKS;
    }
    look_at_unconfirmed(threads);
    threads->updates_left = interpreter && add_new_states(threads) ? threads->updates_left - 1 : 0;
    return true;
}

static void match_namespaces(struct python_threads *threads, pid_t tid)
{
    pid_t own_tid = 0;
    ARRAY_EACH (thread, threads->list) {
        if (thread->tid || !thread->own_tid)
            continue;
        if (!own_tid && !(own_tid = read_inner_tid(tid)))
            return;
        if (thread->own_tid == own_tid)
            thread->tid = tid;
    }
}

static struct python_thread *find_known(struct python_threads *threads, pid_t tid, struct stack_top *top)
{
    const struct python_layout *layout = threads->runtime->layout;
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    ARRAY_EACH (thread, threads->list) {
        if (thread->tid != tid)
            continue;
        thread->is_confirmed = read_state(threads, thread->state, copy) &&
                               word_at(copy, layout->thread.id) == thread->id &&
                               word_at(copy, layout->thread.pthread) == thread->pthread &&
                               find_top(threads->runtime, thread->state, copy, top);
        if (thread->is_confirmed)
            return thread;
        thread->tid = thread->own_tid = 0;
    }
    return NULL;
}

struct python_thread *python_threads_find(struct python_threads *threads, pid_t tid, struct stack_top *top)
{
    struct python_thread *thread = find_known(threads, tid, top);
    if (thread)
        return thread;
    update(threads);
    if (threads->is_in_other_namespace)
        match_namespaces(threads, tid);
    return find_known(threads, tid, top);
}

pid_t python_threads_owner(struct python_threads *threads, uint64_t state)
{
    const struct python_thread *thread = find_by_state(threads, state);
    if ((!thread || !thread->tid) && update(threads))
        thread = find_by_state(threads, state);
    if (thread && thread->tid)
        return thread->tid;
    /* C code can hold the GIL without any frame. */
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    return !threads->is_in_other_namespace && read_state(threads, state, copy) ? read_own_tid(threads->runtime, copy)
                                                                               : 0;
}

void python_threads_close(struct python_threads *threads)
{
    forget_all(threads);
    free(threads->list.items);
    *threads = (struct python_threads){0};
}
