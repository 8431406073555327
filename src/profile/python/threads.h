/* Which thread has which of the main interpreter's thread states. A subinterpreter's are left alone. */
#pragma once

#include "profile/python/runtime.h"

/* These say where a stack's frames lay the last time, so that neighbours can be read at once. */
struct frame_addresses {
    uint64_t *items;
    size_t count, capacity;
};

struct python_thread {
    uint64_t state, id, pthread;
    pid_t own_tid; /* This is its number in its own PID namespace, or 0 while that is not known. */
    pid_t tid;     /* This is its number in ours. It may be 0 where the two namespaces differ. */
    /* The thread has been found by that number. A forked child has its parent's until it first runs. */
    bool is_confirmed;
    struct frame_addresses last_frames;
};

/* It is empty when zeroed but for `runtime`. */
struct python_threads {
    const struct python_runtime *runtime;
    ARRAY(struct python_thread) list;
    uint64_t interpreter;
    bool is_in_other_namespace;
    bool may_update; /* Set this at each tick. */
    unsigned updates_left;
};

/* This is what a thread's state says of its stack. */
struct stack_top {
    uint64_t frame, frame_pointer; /* The second is where the first was read. */
    uint64_t chunk, chunk_top;
    uint64_t generator; /* On 3.11 and 3.12, this is the frame of the innermost generator that runs, or 0. */
};

void python_threads_open(struct python_threads *threads, const struct python_runtime *runtime);
/* Returns NULL for a thread that runs no Python. The result is valid until the next search. */
struct python_thread *python_threads_find(struct python_threads *threads, pid_t tid, struct stack_top *top);
/* Returns the thread that has this state, or 0. */
pid_t python_threads_owner(struct python_threads *threads, uint64_t state);
void python_threads_close(struct python_threads *threads);
