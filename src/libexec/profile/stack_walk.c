#include "libexec/profile/stack_walk.h"

#include <string.h>

#define WORD_BYTES sizeof(uint64_t)

static bool is_known(const struct stack_walk *walk, unsigned number)
{
    return number < MAX_REGISTERS && (walk->known_registers >> number & 1);
}

static void set_register(struct stack_walk *walk, unsigned number, uint64_t value)
{
    walk->registers[number] = value;
    walk->known_registers |= 1U << (number % MAX_REGISTERS);
}

static bool read_word(const struct thread_state *state, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - state->sp;
    if (offset >= state->stack_size || state->stack_size - offset < WORD_BYTES)
        return false;
    memcpy(word, state->stack + offset, WORD_BYTES);
    return true;
}

static bool evaluate(const struct stack_walk *walk, struct location location, uint64_t cfa, uint64_t *value)
{
    if (location.base != BASE_CFA && !is_known(walk, location.base))
        return false;
    *value = (location.base == BASE_CFA ? cfa : walk->registers[location.base]) + (uint64_t)location.offset;
    return !location.is_loaded || read_word(walk->state, *value, value);
}

static bool read_return_address(const struct stack_walk *walk, uint64_t cfa, uint64_t *address)
{
    if (!evaluate(walk, walk->rule.pc, cfa, address))
        return false;
    *address &= CODE_ADDRESS_MASK;
    return true;
}

/* The kernel makes a signal handler return to code that follows no call. */
static bool holds_return_address(const struct stack_walk *walk, uint64_t cfa)
{
    uint64_t address;
    struct mapped_module caller;
    return read_return_address(walk, cfa, &address) && process_modules_find(walk->process, address - 1, &caller) &&
           (module_call_before(&caller, address - caller.bias).is_call ||
            module_rule(&caller, address - 1 - caller.bias)->kind == RULE_SIGNAL);
}

/* The function's code says where its return address must be, and the stack must have one there. */
static bool find_cfa_by_size(const struct stack_walk *walk, struct frame_size size, uint64_t *cfa)
{
    uint64_t plain = walk->registers[REGISTER_SP] + size.fixed;
    bool fits_plain = size.fixed && holds_return_address(walk, plain);
    bool fits_with_arguments = size.fixed && size.arguments && holds_return_address(walk, plain + size.arguments);
    *cfa = fits_plain ? plain : plain + size.arguments;
    return fits_plain != fits_with_arguments;
}

/* The stack must have just one address that follows a call to this very function. Of two, either could be left over
 * from an earlier call, in an array that has not been written yet. */
static bool find_cfa_by_call(const struct stack_walk *walk, uint64_t function, uint64_t *cfa)
{
    const struct mapped_module *mapped = &walk->mapped;
    size_t found = 0;
    uint64_t address;
    for (uint64_t candidate = walk->registers[REGISTER_SP] - (uint64_t)walk->rule.pc.offset;
         found < 2 && read_return_address(walk, candidate, &address); candidate += WORD_BYTES) {
        if (range_has(mapped->range, address) &&
            module_call_before(mapped, address - mapped->bias).target == function) {
            *cfa = candidate;
            found++;
        }
    }
    return found == 1;
}

/* The kernel shows only the pc and the stack pointer of a blocked thread. */
static bool recover_frame_pointer(struct stack_walk *walk)
{
    const struct unwind_rule *rule = &walk->rule;
    const struct mapped_module *mapped = &walk->mapped;
    if (rule->cfa.is_loaded || rule->pc.base != BASE_CFA || !rule->pc.is_loaded)
        return false;
    struct frame_layout layout =
        module_frame_layout(mapped, walk->address - mapped->bias, walk->pc - mapped->bias, rule);
    uint64_t cfa = 0;
    if (!layout.function ||
        (!find_cfa_by_size(walk, layout.size, &cfa) && !find_cfa_by_call(walk, layout.function, &cfa)))
        return false;
    set_register(walk, REGISTER_FP, cfa - (uint64_t)rule->cfa.offset);
    return true;
}

static void restore_registers(struct stack_walk *walk, uint64_t cfa)
{
    uint64_t values[SAVED_REGISTER_COUNT] = {0};
    bool is_found[SAVED_REGISTER_COUNT];
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++) {
        struct location saved = walk->rule.saved[i];
        /* In an epilogue, the rule still names the slot of a register that has been popped. */
        if (saved.base == BASE_CFA && saved.is_loaded && cfa + (uint64_t)saved.offset < walk->registers[REGISTER_SP])
            saved = (struct location){0, saved_registers[i]};
        is_found[i] = evaluate(walk, saved, cfa, &values[i]);
    }
    walk->known_registers = 0;
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++)
        if (is_found[i])
            set_register(walk, saved_registers[i], values[i]);
    set_register(walk, REGISTER_SP, cfa);
}

static bool enter_frame(struct stack_walk *walk, uint64_t pc, bool is_return_address)
{
    walk->pc = pc;
    walk->address = pc - is_return_address;
    return range_has(walk->mapped.range, walk->address) ||
           process_modules_find(walk->process, walk->address, &walk->mapped);
}

bool stack_walk_begin(struct stack_walk *walk, struct process_modules *process, const struct thread_state *state)
{
    *walk = (struct stack_walk){process, state, .known_registers = state->known_registers};
    memcpy(walk->registers, state->registers, sizeof(walk->registers));
    set_register(walk, REGISTER_SP, state->sp);
    return enter_frame(walk, state->pc, false);
}

enum step_outcome stack_walk_step(struct stack_walk *walk)
{
    const struct unwind_rule *rule = &walk->rule;
    walk->rule = *module_rule(&walk->mapped, walk->address - walk->mapped.bias);
    if (rule->kind == RULE_OUTERMOST)
        return STEP_WAS_OUTERMOST;
    if (rule->kind == RULE_NONE || rule->cfa.base == BASE_CFA ||
        (rule->cfa.base == REGISTER_FP && !is_known(walk, REGISTER_FP) && !recover_frame_pointer(walk)))
        return STEP_FAILED;
    uint64_t cfa, pc, sp = walk->registers[REGISTER_SP];
    if (!evaluate(walk, rule->cfa, 0, &cfa) || !read_return_address(walk, cfa, &pc))
        return STEP_FAILED;
    /* Only a function that has called nothing can do without a frame, and only a signal can change the stack. */
    bool is_caller = walk->address != walk->pc;
    if (rule->kind == RULE_CALL && (cfa < sp || (cfa == sp && is_caller)))
        return STEP_FAILED;
    restore_registers(walk, cfa);
    return enter_frame(walk, pc, rule->kind == RULE_CALL) ? STEP_DONE : STEP_FAILED;
}
