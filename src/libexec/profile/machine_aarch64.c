#include "libexec/profile/machine.h"

#ifdef __aarch64__
#include "libexec/profile/unwind_rule.h"

#include <stddef.h>
#include <ucontext.h>

#define INSTRUCTION_BYTES INSTRUCTION_ALIGNMENT
#define REGISTER_LINK 30
#define LOAD_SIGRETURN_NUMBER 0xd2801168
#define SYSTEM_CALL 0xd4000001

const uint8_t saved_registers[SAVED_REGISTER_COUNT] = {19, 20, 21, 22, 23,          24,
                                                       25, 26, 27, 28, REGISTER_FP, REGISTER_LINK};

static uint32_t read_instruction(const struct elf_file *file, uint64_t address)
{
    uint32_t instruction;
    bool is_read = address % INSTRUCTION_BYTES == 0 &&
                   elf_file_read_loaded(file, address, &instruction, sizeof(instruction)) == sizeof(instruction);
    return is_read ? instruction : 0;
}

struct call_site machine_read_call(const struct elf_file *file, uint64_t return_address)
{
    uint64_t address = return_address - INSTRUCTION_BYTES;
    uint32_t instruction = read_instruction(file, address);
    /* BL has a signed distance of 26 bits. The others are BLR and its authenticating forms. */
    int64_t distance = (int64_t)((instruction & 0x3ffffff) ^ 0x2000000) - 0x2000000;
    if (instruction >> 26 == 0x25)
        return (struct call_site){true, address + (uint64_t)(distance * INSTRUCTION_BYTES)};
    return (struct call_site){(instruction & 0xfefff000) == 0xd63f0000};
}

struct frame_size machine_read_frame_size(const struct elf_file *file, struct range function, uint64_t pc,
                                          const struct unwind_rule *rule)
{
    /* A function that calls another saves the frame pointer here, so that is seldom missing. */
    (void)file, (void)function, (void)pc, (void)rule;
    return (struct frame_size){0};
}

/* The kernel puts a siginfo_t and a ucontext_t at the stack pointer. */
static struct location in_context(size_t offset)
{
    return (struct location){(int32_t)(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext) + offset), REGISTER_SP,
                             true};
}

bool machine_read_signal_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
    /* A return address is looked up by the byte before it. */
    uint64_t start = (address + 1) - (address + 1) % INSTRUCTION_BYTES;
    if (read_instruction(file, start) != LOAD_SIGRETURN_NUMBER ||
        read_instruction(file, start + INSTRUCTION_BYTES) != SYSTEM_CALL)
        return false;
    *rule = (struct unwind_rule){{address, address + 1},
                                 RULE_SIGNAL,
                                 in_context(offsetof(mcontext_t, sp)),
                                 in_context(offsetof(mcontext_t, pc))};
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++)
        rule->saved[i] = in_context(offsetof(mcontext_t, regs) + saved_registers[i] * sizeof(uint64_t));
    return true;
}

void machine_set_go_frame(struct unwind_rule *rule, int32_t size)
{
    /* Go saves the link register at the bottom of a frame. */
    rule->cfa = (struct location){size, REGISTER_SP};
    rule->pc = size ? (struct location){0, REGISTER_SP, true} : (struct location){0, REGISTER_LINK};
}
#endif
