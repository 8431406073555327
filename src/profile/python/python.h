/* The Python layer: reads the stacks and the GIL of a CPython process from its memory, while it runs. */
#pragma once

#include "profile/address_space.h"
#include "profile/frames.h"
#include "profile/layers.h"
#include "profile/native.h"

/* It holds what is known of one address space. The sampler makes a new one after an exec. */
struct python_reader;

struct python_reader *python_new(struct address_space *space, struct layers *layers);
/* Call this once in each tick in which the process has run. Returns whether it has an interpreter that can be read.
 * The functions that read are called only if it has. */
bool python_begin_tick(struct python_reader *reader);
/* Returns whether there is an interpreter that may yet become readable. */
bool python_is_starting(const struct python_reader *reader);

/* Returns false for a thread that runs no Python, or whose stack could not be read as a whole. */
bool python_read_stack(struct python_reader *reader, pid_t tid, struct seen_stack *stack);
/* Adds the C function that the innermost frame of that stack is calling, if its name is sure. */
void python_add_callee(struct python_reader *reader, bool may_wait_for_gil, struct seen_stack *stack);
/* Returns whether that thread is still at the instruction at which python_read_stack has just found it. */
bool python_is_at_same_instruction(struct python_reader *reader, pid_t tid);

/* Returns the thread that holds the GIL, or 0. */
pid_t python_gil_holder(struct python_reader *reader);
/* Returns whether a thread that sleeps on this futex is waiting for the GIL. */
bool python_is_gil_futex(struct python_reader *reader, uint64_t address);
const struct interpreter_code *python_interpreter_code(const struct python_reader *reader);
void python_free(struct python_reader *reader);
