#include "libexec/profile/machine.h"

#ifdef __x86_64__
#include "base/memory.h"
#include "libexec/profile/unwind_rule.h"

#include <string.h>

#define LONGEST_CALL 7
#define MAX_FUNCTION_BYTES (256 << 10)
/* The compiler may put other instructions between those of the prologue. */
#define PROLOGUE_BYTES 128
#define PROBED_BYTES 4096

enum {
    CALL_RELATIVE = 0xe8,
    CALL_INDIRECT = 0xff,
    REX_WIDE = 0x48,
    REX_HIGH = 0x41,
    POP = 0x58,
    POP_FP = 0x5d
};
enum {
    ADD_TO_SP = 0xc4,
    SUBTRACT_FROM_SP = 0xec,
    AND_WITH_SP = 0xe4
};

const uint8_t saved_registers[SAVED_REGISTER_COUNT] = {3, REGISTER_FP, 12, 13, 14, 15};

static int32_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

static bool is_indirect_call(const uint8_t *code, size_t size)
{
    unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, base = code[1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (code[0] != CALL_INDIRECT || operation != 2 || (has_index && size < 3))
        return false;
    bool is_absolute = mode == 0 && (has_index ? code[2] & 7U : base) == 5;
    return size == 2U + has_index + (mode == 1) + (mode == 2 || is_absolute ? 4 : 0);
}

struct call_site machine_read_call(const struct elf_file *file, uint64_t return_address)
{
    uint8_t code[LONGEST_CALL];
    const uint8_t *end = code + sizeof(code);
    if (elf_file_read_loaded(file, return_address - sizeof(code), code, sizeof(code)) != sizeof(code))
        return (struct call_site){0};
    if (end[-5] == CALL_RELATIVE)
        return (struct call_site){true, return_address + (uint64_t)read_int32(end - 4)};
    for (size_t size = 2; size <= sizeof(code); size++)
        if (is_indirect_call(end - size, size))
            return (struct call_site){true};
    return (struct call_site){0};
}

/* Returns the size of the instruction if it applies `operation` to rsp and a constant, or else 0. */
static size_t read_sp_operation(const uint8_t *code, uint8_t operation, int64_t *constant)
{
    if (code[0] != REX_WIDE || (code[1] != 0x83 && code[1] != 0x81) || code[2] != operation)
        return 0;
    *constant = code[1] == 0x83 ? (code[3] ^ 0x80) - 0x80 : read_int32(code + 3);
    return code[1] == 0x83 ? 4 : 7;
}

/* Returns the size of the instruction if it lowers rsp by a constant. gcc does that for 128 bytes by adding. */
static size_t read_allocation(const uint8_t *code, int64_t *bytes)
{
    size_t size = read_sp_operation(code, SUBTRACT_FROM_SP, bytes);
    if (!size && (size = read_sp_operation(code, ADD_TO_SP, bytes)))
        *bytes = -*bytes;
    return size && *bytes > 0 ? size : 0;
}

/* This tries every byte as an instruction's start, so it may find too much but misses nothing. */
static bool moves_sp_freely(const uint8_t *code, size_t size)
{
    for (const uint8_t *at = code; at < code + size; at++) {
        int64_t mask;
        bool is_wide = (at[0] & ~4) == REX_WIDE, names_sp = (at[2] & 0xc7) == 0xc4;
        /* These subtract a register from rsp, copy one to it, or compare it with one in a loop of probes. */
        if ((is_wide && names_sp && (at[1] == 0x29 || at[1] == 0x89 || at[1] == 0x39)) ||
            read_sp_operation(at, AND_WITH_SP, &mask))
            return true;
    }
    return false;
}

static int64_t read_locals_size(const uint8_t *code, size_t size)
{
    int64_t total = 0, bytes;
    for (size_t at = 0, end = PROLOGUE_BYTES, length; at < size && at < end; at++) {
        if (!(length = read_allocation(code + at, &bytes)))
            continue;
        total += bytes;
        /* A guard against stack clashes allocates page by page, and touches each with one instruction. */
        if (bytes != PROBED_BYTES)
            break;
        end = at + length + 9;
    }
    return total;
}

/* Returns what the code after a call takes off the stack, unless that is the function's epilogue. */
static int64_t read_arguments_size(const uint8_t *code, const uint8_t *end)
{
    int64_t bytes = 0;
    code += read_sp_operation(code, ADD_TO_SP, &bytes);
    for (; code < end; code++, bytes += 8) {
        if (*code == POP_FP)
            return 0;
        code += *code == REX_HIGH;
        if ((*code & ~7) != POP)
            break;
    }
    return bytes > 0 ? bytes : 0;
}

struct frame_size machine_read_frame_size(const struct elf_file *file, struct range function, uint64_t pc,
                                          const struct unwind_rule *rule)
{
    static const uint8_t set_frame_pointer[] = {REX_WIDE, 0x89, 0xe5};
    struct frame_size frame = {0};
    size_t size = function.end - function.start, position = pc - function.start;
    if (size > MAX_FUNCTION_BYTES || position > size)
        return frame;
    /* The zeros at the end let an instruction be read at any byte. */
    uint8_t *code = xcalloc(size + 16, 1);
    size = elf_file_read_loaded(file, function.start, code, size);
    const uint8_t *prologue = memmem(code, position, set_frame_pointer, sizeof(set_frame_pointer));
    if (prologue && position <= size && !moves_sp_freely(code, size)) {
        int64_t pushed = 0;
        for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++)
            if (rule->saved[i].base == BASE_CFA && -(int64_t)rule->saved[i].offset > pushed)
                pushed = -(int64_t)rule->saved[i].offset;
        int64_t fixed = pushed + read_locals_size(prologue, (size_t)(code + position - prologue));
        /* The stack is aligned at a call, for which clang pushes a spare register. */
        if (machine_read_call(file, pc).is_call)
            fixed += fixed % 16;
        frame = (struct frame_size){(uint32_t)fixed, (uint32_t)read_arguments_size(code + position, code + size)};
    }
    free(code);
    return frame;
}

bool machine_read_signal_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
    /* Here the C library has that code, and describes it. */
    (void)file, (void)address, (void)rule;
    return false;
}

void machine_set_go_frame(struct unwind_rule *rule, int32_t size)
{
    rule->cfa = (struct location){size + (int32_t)sizeof(uint64_t), REGISTER_SP};
    rule->pc = (struct location){size, REGISTER_SP, true};
}
#endif
