#include "libexec/profile/unwinder.h"

static struct unwinder *open_unwinder(struct layers *layers)
{
    return (struct unwinder *)layers;
}

static struct unwound_process *open_process(struct unwinder *unwinder, struct address_space *space)
{
    (void)space;
    return (struct unwound_process *)unwinder;
}

static void unwind(struct unwound_process *process, const struct thread_state *state,
                   const struct interpreter_code *interpreter, struct seen_stack *stack)
{
    (void)process, (void)state, (void)interpreter, (void)stack;
}

static void close_process(struct unwound_process *process)
{
    (void)process;
}

const struct native_layer libdw_layer = {open_unwinder, open_process, unwind, close_process};
