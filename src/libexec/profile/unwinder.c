#include "libexec/profile/unwinder.h"

#include "base/text.h"
#include "libexec/profile/stack_walk.h"

#include <string.h>

#define CALLER_STACK_BYTES 1024
#define MIXING_PRIME 0x100000001b3ULL

struct unwinder {
    struct module_set modules;
};

struct unwound_process {
    struct process_modules modules;
    struct unwind_rule evaluator_rule; /* This is the rule in the middle of Python's evaluator. */
};

/* A loop keeps its counter in these registers or near this place of the stack. `sp` is 0 if they are not all known. */
struct caller_state {
    uint64_t sp, registers;
};

/* The innermost frame comes first. Names are looked up last, and only for the frames that are kept. */
struct trace {
    uint64_t addresses[MAX_SEEN_FRAMES];
    size_t count;
    bool is_cut;
    struct caller_state callers[MAX_SEEN_FRAMES]; /* Each is of the frame that called the one at its place. */
};

static struct unwinder *open_unwinder(struct layers *layers)
{
    struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
    unwinder->modules.layers = layers;
    return unwinder;
}

static struct unwound_process *open_process(struct unwinder *unwinder, struct address_space *space)
{
    struct unwound_process *process = xcalloc(1, sizeof(*process));
    process->modules = process_modules_new(&unwinder->modules, space);
    return process;
}

static uint64_t mix(uint64_t sum, uint64_t word)
{
    return (sum ^ word) * MIXING_PRIME + (sum >> 32);
}

static enum step_outcome step(struct stack_walk *walk, struct caller_state *caller)
{
    enum step_outcome outcome = stack_walk_step(walk);
    *caller = (struct caller_state){outcome == STEP_DONE ? walk->registers[REGISTER_SP] : 0};
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++) {
        caller->registers = mix(caller->registers, walk->registers[saved_registers[i]]);
        caller->sp = walk->known_registers >> saved_registers[i] & 1 ? caller->sp : 0;
    }
    return outcome;
}

static uint64_t checksum_of(struct caller_state caller, const struct thread_state *state)
{
    uint64_t sum = caller.registers, word, offset = caller.sp - state->sp;
    if (caller.sp < state->sp || offset > state->stack_size || state->stack_size - offset < CALLER_STACK_BYTES)
        return 0;
    for (size_t at = 0; at < CALLER_STACK_BYTES; at += sizeof(word)) {
        memcpy(&word, state->stack + offset + at, sizeof(word));
        sum = mix(sum, word);
    }
    return sum | 1;
}

static bool is_mpi_call(const struct seen_stack *stack)
{
    const char *function = stack->count ? stack->frames[stack->count - 1].names->function : NULL;
    return function && text_starts_with(function + (*function == 'P'), "MPI_");
}

static void trace_thread(struct stack_walk *walk, struct trace *trace)
{
    enum step_outcome outcome;
    do {
        trace->addresses[trace->count] = walk->address;
        outcome = step(walk, &trace->callers[trace->count++]);
    } while (outcome == STEP_DONE && trace->count < MAX_SEEN_FRAMES);
    trace->is_cut = outcome != STEP_WAS_OUTERMOST;
}

static bool is_in_evaluator(const struct interpreter_code *interpreter, uint64_t address)
{
    return range_has((struct range){interpreter->evaluator_start, interpreter->evaluator_end}, address);
}

/* The compiler moves the evaluator's rarely used code elsewhere, where it has no symbol but still the same frame. */
static bool has_evaluators_frame(struct unwound_process *process, const struct interpreter_code *interpreter,
                                 const struct unwind_rule *rule)
{
    struct unwind_rule *evaluator = &process->evaluator_rule;
    uint64_t middle = interpreter->evaluator_start + (interpreter->evaluator_end - interpreter->evaluator_start) / 2;
    struct mapped_module mapped;
    if (!evaluator->range.end && middle && process_modules_find(&process->modules, middle, &mapped))
        *evaluator = *module_rule(&mapped, middle - mapped.bias);
    if (evaluator->kind != RULE_CALL || evaluator->cfa.base != REGISTER_SP || rule->cfa.base != REGISTER_SP ||
        rule->cfa.offset != evaluator->cfa.offset)
        return false;
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++)
        if (rule->saved[i].offset != evaluator->saved[i].offset)
            return false;
    return true;
}

/* Keeps the frames from the innermost to the outermost one of an extension, below the innermost evaluator. */
static void trace_extension(struct unwound_process *process, struct stack_walk *walk,
                            const struct interpreter_code *interpreter, struct trace *trace)
{
    for (size_t depth = 0; !is_in_evaluator(interpreter, walk->address);) {
        bool is_interpreter = range_has((struct range){interpreter->start, interpreter->end}, walk->address);
        trace->addresses[depth++] = walk->address;
        /* Some builds have tens of megabytes of debug information, whose lines would tell a user nothing. */
        if (is_interpreter)
            walk->mapped.module->omits_lines = true;
        else if (!walk->mapped.module->is_system)
            trace->count = depth;
        enum step_outcome outcome = step(walk, &trace->callers[depth - 1]);
        if (is_interpreter && has_evaluators_frame(process, interpreter, &walk->rule))
            return;
        if (outcome == STEP_WAS_OUTERMOST) {
            /* No Python line has called these frames. */
            trace->count = 0;
            return;
        }
        if (outcome == STEP_FAILED || depth == MAX_SEEN_FRAMES) {
            trace->is_cut = trace->count;
            return;
        }
    }
}

static void unwind(struct unwound_process *process, const struct thread_state *state,
                   const struct interpreter_code *interpreter, struct seen_stack *stack)
{
    if (interpreter && is_in_evaluator(interpreter, state->pc))
        return;
    struct stack_walk walk;
    struct trace trace;
    trace.count = 0;
    trace.is_cut = false;
    process_modules_begin_sample(&process->modules);
    if (!stack_walk_begin(&walk, &process->modules, state))
        trace.is_cut = !interpreter;
    else if (interpreter)
        trace_extension(process, &walk, interpreter, &trace);
    else
        trace_thread(&walk, &trace);

    stack->is_cut = trace.is_cut;
    struct mapped_module mapped;
    for (size_t i = 0; i < trace.count && process_modules_find(&process->modules, trace.addresses[i], &mapped); i++) {
        module_add_frames(&mapped, trace.addresses[i] - mapped.bias, stack);
        if (is_mpi_call(stack))
            stack->mpi_caller = checksum_of(trace.callers[i], state);
    }
    process_modules_end_sample(&process->modules);
}

static void close_process(struct unwound_process *process)
{
    process_modules_clear(&process->modules);
    free(process);
}

const struct native_layer libdw_layer = {open_unwinder, open_process, unwind, close_process};
