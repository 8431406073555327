/* The native layer: turns a thread's registers and a copy of its stack into named frames.
 * It needs libdw, so it lives in libexec/profile, which hands it to the sampler. */
#pragma once

#include "profile/address_space.h"
#include "profile/frames.h"
#include "profile/layers.h"

#define MAX_REGISTERS 32

/* A blocked thread has only `pc` and `sp`, and a running one has its general registers too. */
struct thread_state {
    uint64_t pc, sp;
    uint64_t registers[MAX_REGISTERS]; /* They are in the order of their DWARF numbers. */
    uint32_t known_registers;          /* Bit n is set if register n is known. */
    const uint8_t *stack;              /* This copy starts at `sp`. It may be empty. */
    size_t stack_size;
};

/* These are ranges of addresses in a Python process. */
struct interpreter_code {
    uint64_t start, end;                     /* This is the code of the program or library that has the interpreter. */
    uint64_t evaluator_start, evaluator_end; /* This is the function that runs bytecode. */
};

/* It serves all of the node's processes, so that they share what was read from a library. */
struct unwinder;
/* It holds what is known of one address space. The sampler makes a new one after an exec. */
struct unwound_process;

struct native_layer {
    struct unwinder *(*open)(struct layers *layers);
    struct unwound_process *(*open_process)(struct unwinder *unwinder, struct address_space *space);
    /*
     * `interpreter` is given for a thread whose Python stack is known, and is otherwise NULL. With it, `stack` gets
     * only the frames of the extension that the innermost Python line has called, which may be none.
     */
    void (*unwind)(struct unwound_process *process, const struct thread_state *state,
                   const struct interpreter_code *interpreter, struct seen_stack *stack);
    void (*close_process)(struct unwound_process *process);
};
