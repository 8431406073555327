#include "libexec/profile/unwind_rule.h"

#include "base/memory.h"

#include <dwarf.h>

static const struct location unknown = {.base = BASE_UNKNOWN};

/* An expression is worked out once, with registers as unknowns. */
struct evaluation {
    struct location stack[8];
    size_t depth;
    uint64_t address;
    bool uses_address, is_value;
};

static struct location location_of(uint64_t base, uint64_t offset)
{
    bool fits = (int64_t)offset == (int32_t)offset && base < BASE_UNKNOWN;
    return fits ? (struct location){(int32_t)offset, (uint8_t)base} : unknown;
}

static struct location load(struct location address)
{
    return address.is_loaded ? unknown : (struct location){address.offset, address.base, true};
}

static struct location combine(uint8_t operation, struct location a, struct location b)
{
    if (a.is_loaded || b.is_loaded || b.base != BASE_ZERO || (operation != DW_OP_plus && a.base != BASE_ZERO))
        return unknown;
    uint64_t left = (uint64_t)a.offset, right = (uint64_t)b.offset;
    switch (operation) {
    case DW_OP_plus:
        return location_of(a.base, left + right);
    case DW_OP_and:
        return location_of(BASE_ZERO, left & right);
    case DW_OP_ge:
        return location_of(BASE_ZERO, a.offset >= b.offset);
    case DW_OP_shl:
        return right < 32 ? location_of(BASE_ZERO, left << right) : unknown;
    default:
        return unknown;
    }
}

static struct location pop(struct evaluation *evaluation)
{
    return evaluation->depth ? evaluation->stack[--evaluation->depth] : unknown;
}

static struct location register_plus(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    if (number != REGISTER_PC)
        return number < BASE_CFA ? location_of(number, offset) : unknown;
    /* The rule of a procedure linkage table goes by the pc's lowest bits, which loading does not change. */
    evaluation->uses_address = true;
    return location_of(BASE_ZERO, (evaluation->address + offset) % 4096);
}

static struct location apply(struct evaluation *evaluation, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return location_of(BASE_ZERO, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return register_plus(evaluation, op->atom - DW_OP_breg0, op->number);
    evaluation->is_value = op->atom == DW_OP_regx || op->atom == DW_OP_stack_value;
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return location_of(BASE_CFA, 0);
    case DW_OP_bregx:
        return register_plus(evaluation, op->number, op->number2);
    case DW_OP_regx:
        return register_plus(evaluation, op->number, 0);
    case DW_OP_plus_uconst:
        return combine(DW_OP_plus, pop(evaluation), location_of(BASE_ZERO, op->number));
    case DW_OP_deref:
        return load(pop(evaluation));
    case DW_OP_stack_value:
        return pop(evaluation);
    default:
        break;
    }
    struct location right = pop(evaluation);
    return combine(op->atom, pop(evaluation), right);
}

static struct location evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count)
{
    evaluation->depth = 0;
    evaluation->is_value = false;
    for (size_t i = 0; i < count; i++) {
        struct location result = apply(evaluation, &ops[i]);
        if (result.base == BASE_UNKNOWN || evaluation->depth == COUNT_OF(evaluation->stack))
            return unknown;
        evaluation->stack[evaluation->depth++] = result;
    }
    return pop(evaluation);
}

static struct location read_register(struct evaluation *evaluation, Dwarf_Frame *frame, int number, bool *is_undefined)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return unknown;
    *is_undefined = !count && ops;
    if (!count)
        return location_of((uint64_t)number, 0);
    struct location result = evaluate(evaluation, ops, count);
    return evaluation->is_value ? result : load(result);
}

/* After DW_CFA_restore_state, libdw gives the start of an earlier row, so that is checked by looking it up. */
static bool row_starts_at(Dwarf_CFI *cfi, struct range row)
{
    Dwarf_Frame *frame;
    Dwarf_Addr end = 0;
    if (dwarf_cfi_addrframe(cfi, row.start, &frame) != 0)
        return false;
    dwarf_frame_info(frame, NULL, &end, NULL);
    free(frame);
    return end == row.end;
}

struct unwind_rule unwind_rule_read(Dwarf_CFI *cfi, uint64_t address)
{
    struct unwind_rule rule = {{address, address + 1}};
    struct evaluation evaluation = {.address = address};
    Dwarf_Frame *frame;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return rule;
    struct range row;
    bool is_signal, is_undefined = false;
    Dwarf_Op *ops;
    size_t count;
    int return_column = dwarf_frame_info(frame, &row.start, &row.end, &is_signal);
    rule.cfa = dwarf_frame_cfa(frame, &ops, &count) == 0 ? evaluate(&evaluation, ops, count) : unknown;
    rule.pc = read_register(&evaluation, frame, return_column, &is_undefined);
    rule.kind = is_undefined ? RULE_OUTERMOST : is_signal ? RULE_SIGNAL : RULE_CALL;
    /* libdw calls rbx undefined where a function leaves it alone. */
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++)
        rule.saved[i] = read_register(&evaluation, frame, saved_registers[i], &is_undefined);
    free(frame);
    if (!evaluation.uses_address && range_has(row, address))
        rule.range = (struct range){row_starts_at(cfi, row) ? row.start : address, row.end};
    return rule;
}

bool unwind_index_find_function(const struct elf_file *file, uint64_t address, struct range *function)
{
    struct {
        uint8_t version, pointer_encoding, count_encoding, entry_encoding;
        uint32_t pointer, count;
    } header;
    GElf_Phdr index;
    if (!elf_file_next_segment(file, PT_GNU_EH_FRAME, &(size_t){0}, &index) ||
        !elf_file_read(file, index.p_offset, &header, sizeof(header)) || header.version != 1 ||
        (header.pointer_encoding & 7) != DW_EH_PE_udata4 || header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    *function = (struct range){0};
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        int32_t entry[2];
        if (!elf_file_read(file, index.p_offset + sizeof(header) + middle * sizeof(entry), entry, sizeof(entry)))
            return false;
        uint64_t start = index.p_vaddr + (uint64_t)entry[0];
        if (start <= address) {
            function->start = start;
            low = middle + 1;
        } else {
            function->end = start;
            high = middle;
        }
    }
    return function->start && function->end;
}
