/* Steps from a frame to its caller, through a copy of the stack. */
#pragma once

#include "libexec/profile/module_set.h"
#include "profile/native.h"

struct stack_walk {
    struct process_modules *process;
    const struct thread_state *state;
    uint64_t registers[MAX_REGISTERS];
    uint32_t known_registers;

    /* These describe the current frame. */
    uint64_t pc;
    uint64_t address; /* This is the pc, or the byte before it in a caller, whose pc may lie in the next function. */
    struct mapped_module mapped;
    struct unwind_rule rule; /* Stepping sets this, so it is that of the frame that was left. */
};

enum step_outcome {
    STEP_DONE,
    STEP_WAS_OUTERMOST,
    STEP_FAILED
};

/* Returns false if the thread's pc is in no code. */
bool stack_walk_begin(struct stack_walk *walk, struct process_modules *process, const struct thread_state *state);
enum step_outcome stack_walk_step(struct stack_walk *walk);
