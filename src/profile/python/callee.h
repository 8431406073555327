/* Finds the C function that a stack's innermost frame is calling.
 *
 * The callable's slot can mislead in two ways. A call that has returned has its result there, which may be a function
 * too, and a thread that must give up the GIL waits just then. And the slot is copied a moment after the instruction.
 * So a callable is believed at once only if the bytecode loads it by its name, or from a variable that has it.
 */
#pragma once

#include "profile/python/frame.h"

enum callee_proof {
    CALLEE_NONE,
    CALLEE_UNLESS_RETURNED, /* It is right unless the thread is waiting for the GIL between two instructions. */
    CALLEE_SURE,
};

/* `memory` is the copy from which the frame was read. The names are valid until the next call. */
enum callee_proof callee_find(struct code_cache *cache, const struct frame *frame, uint32_t instruction,
                              struct memory_copy memory, struct code_names **names);
