/* Reads a thread's stack while the thread goes on changing it. */
#pragma once

#include "profile/python/callee.h"
#include "profile/python/threads.h"

/* Returns false if the thread runs no Python, or if every try gave a stack that cannot exist. */
bool python_stack_read(struct python_threads *threads, struct code_cache *cache, pid_t tid, struct seen_stack *stack);
/* Looks for the C function that the innermost frame calls. Call it straight after a stack has been read. */
enum callee_proof python_stack_find_callee(struct code_cache *cache, struct code_names **names);
/* Returns whether the stack that was read last is that thread's, and its innermost frame has not changed since. */
bool python_stack_is_unchanged(const struct python_runtime *runtime, pid_t tid);
