/* What differs between processors: the registers, and the few instructions that unwinding must recognise. */
#pragma once

#include "libexec/profile/elf_file.h"
#include "libexec/profile/range_table.h"

/* Registers go by their DWARF numbers. A function must preserve the saved ones for its caller. */
#if defined(__x86_64__)
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
#define SAVED_REGISTER_COUNT 6
#define INSTRUCTION_ALIGNMENT 1
#define CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
#define REGISTER_FP 29
#define REGISTER_SP 31
#define REGISTER_PC 32
#define SAVED_REGISTER_COUNT 12
#define INSTRUCTION_ALIGNMENT 4
/* Pointer authentication signs a return address in its upper bits. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
#error "Native stacks need x86-64 or aarch64"
#endif

extern const uint8_t saved_registers[SAVED_REGISTER_COUNT];

struct unwind_rule;

/* This is the instruction that ends at an address. */
struct call_site {
    bool is_call;
    uint64_t target; /* It is 0 if the call goes through a pointer. */
};

/* This is how far the canonical frame address lies above the stack pointer, as the function's code shows. */
struct frame_size {
    uint32_t fixed;     /* It is 0 if the code does not show it, as when the function calls alloca. */
    uint32_t arguments; /* The current call may have had this much more pushed for it. */
};

struct call_site machine_read_call(const struct elf_file *file, uint64_t return_address);
/* `rule` holds at `pc`, where `function` will go on. */
struct frame_size machine_read_frame_size(const struct elf_file *file, struct range function, uint64_t pc,
                                          const struct unwind_rule *rule);
/* Gives the rule for the code that returns from a signal handler, where that has no call frame information to go by. */
bool machine_read_signal_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule);
/* Sets the rule's CFA and pc for a Go function that has lowered the stack pointer by `size`. */
void machine_set_go_frame(struct unwind_rule *rule, int32_t size);
