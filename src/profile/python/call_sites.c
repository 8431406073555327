#include "profile/python/call_sites.h"

#include "profile/python/opcodes.h"

#include <stdlib.h>
#include <string.h>

#define MAX_UNITS (MAX_BYTECODE_BYTES / 2)
#define MAX_DEPTH 1024
#define COMPARES_IN 6
#define COMPARES_NOT_IN 7
/* A number in the table of handlers has six bits in each byte, and this one says that more follow. */
#define MORE_BITS 64

struct unit {
    uint16_t depth;
    /* On 3.8, a `finally` block has one or six more values, by how it was reached. It lasts while this depth does. */
    uint16_t finally_depth;
    bool is_reached, begins_finally;
};

struct instruction {
    const struct opcode_shape *shape;
    uint32_t argument;
    size_t at, next; /* `at` lies behind any prefixes that extend the argument. */
};

static struct {
    const struct bytecode *code;
    const struct opcode_table *table;
    size_t length, pending_count;
    bool is_broken;
    struct unit units[MAX_UNITS + 1];
    uint16_t pending[MAX_UNITS];
} flow;

static struct instruction decode(size_t at)
{
    for (uint32_t argument = 0;; at++) {
        const uint8_t *unit = flow.code->data + 2 * at;
        const struct opcode_shape *shape = &flow.table->shapes[flow.table->shape_numbers[unit[0]]];
        argument = argument << 8 | unit[1];
        if (shape->role != OP_EXTENDS || at + 1 == flow.length)
            return (struct instruction){shape, argument, at, at + 1 + shape->caches};
    }
}

static size_t jump_target(struct instruction instruction)
{
    size_t distance = instruction.argument / (flow.code->minor < 10 ? 2 : 1);
    return instruction.shape->jump == JUMP_TO      ? distance
           : instruction.shape->jump == JUMP_AHEAD ? instruction.next + distance
                                                   : instruction.next - distance;
}

static void reach(size_t at, int64_t depth, uint16_t finally_depth)
{
    if (at >= flow.length || depth < 0 || depth > flow.code->stack_size || depth >= MAX_DEPTH ||
        (flow.units[at].is_reached && flow.units[at].depth != depth)) {
        flow.is_broken = true;
    } else if (!flow.units[at].is_reached) {
        struct unit *unit = &flow.units[at];
        unit->is_reached = true;
        unit->depth = (uint16_t)depth;
        unit->finally_depth = finally_depth && depth >= finally_depth ? finally_depth
                              : unit->begins_finally                  ? unit->depth
                                                                      : 0;
        flow.pending[flow.pending_count++] = (uint16_t)at;
    }
}

static void mark_finally_blocks(void)
{
    for (size_t at = 0; at < flow.length;) {
        struct instruction instruction = decode(at);
        at = instruction.next;
        if (instruction.shape->role == OP_BEGINS_FINALLY && at < flow.length)
            flow.units[at].begins_finally = true;
        else if (instruction.shape->role == OP_CALLS_FINALLY && jump_target(instruction) < flow.length)
            flow.units[jump_target(instruction)].begins_finally = true;
    }
}

/* Each entry has a start, a length, a handler, and twice its depth plus whether it also gets the instruction. */
static void reach_handlers(void)
{
    uint32_t numbers[4] = {0};
    for (size_t i = 0, count = 0; i < flow.code->handlers_size; i++) {
        uint8_t byte = flow.code->handlers[i];
        numbers[count] = numbers[count] * MORE_BITS + byte % MORE_BITS;
        if (!(byte & MORE_BITS) && ++count == COUNT_OF(numbers)) {
            reach(numbers[2], numbers[3] / 2 + numbers[3] % 2 + 1, 0);
            memset(numbers, 0, sizeof(numbers));
            count = 0;
        }
    }
}

static void find_depths(void)
{
    reach(0, 0, 0);
    reach_handlers();
    while (flow.pending_count && !flow.is_broken) {
        size_t at = flow.pending[--flow.pending_count];
        struct instruction instruction = decode(at);
        const struct opcode_shape *shape = instruction.shape;
        int64_t depth = flow.units[at].depth + opcode_effect(shape, instruction.argument);
        if (shape->jump != JUMP_NONE && shape->role != OP_CALLS_FINALLY)
            reach(jump_target(instruction), depth + shape->jump_effect, flow.units[at].finally_depth);
        if (!shape->is_end && shape->role != OP_UNKNOWN && instruction.next < flow.length)
            reach(instruction.next, depth, flow.units[at].finally_depth);
    }
}

static struct load load_of(struct instruction instruction)
{
    switch (instruction.shape->role) {
    case OP_LOADS_NAME:
        return (struct load){LOAD_NAME, instruction.argument};
    case OP_LOADS_FLAGGED_NAME:
        return (struct load){LOAD_NAME, instruction.argument / 2};
    case OP_LOADS_LOCAL:
        return (struct load){LOAD_LOCAL, instruction.argument};
    case OP_LOADS_SECOND_LOCAL:
        return (struct load){LOAD_LOCAL, instruction.argument % 16};
    default:
        return (struct load){LOAD_UNKNOWN};
    }
}

/* `loads` has, for each slot, the last load that left it on top. The instruction leaves the stack at `depth`. */
static void add_site(struct call_sites *sites, struct instruction instruction, int64_t depth, const struct load *loads)
{
    enum opcode_role role = instruction.shape->role;
    enum site_kind kind = role == OP_CALLS_AFTER_NULL || role == OP_PREPARES_CALL ? SITE_CALL_AFTER_NULL : SITE_CALL;
    int64_t slot = depth - (role == OP_PREPARES_CALL || role == OP_ENTERS ? 2 : 1);
    if (role == OP_SEARCHES ||
        (role == OP_COMPARES && (instruction.argument == COMPARES_IN || instruction.argument == COMPARES_NOT_IN))) {
        kind = SITE_SEARCH;
        slot = depth;
    } else if (role == OP_ENTERS) {
        kind = SITE_WITH;
    } else if (kind == SITE_CALL && role != OP_CALLS && role != OP_CALLS_BEFORE_NULL) {
        return;
    }
    if (slot >= 0) {
        struct load load = loads[slot + (role != OP_CALLS && loads[slot + 1].kind != LOAD_UNKNOWN)];
        *ARRAY_PUSH(*sites) = (struct call_site){(uint16_t)instruction.at, (uint16_t)slot, kind, load};
    }
}

static void list_sites(struct call_sites *sites)
{
    static struct load loads[MAX_DEPTH + 2];
    int64_t top = 0;
    for (size_t at = 0; at < flow.length; at++) {
        if (!flow.units[at].is_reached || flow.units[at].finally_depth)
            continue;
        struct instruction instruction = decode(at);
        int64_t depth = flow.units[at].depth + opcode_effect(instruction.shape, instruction.argument);
        if (depth < 0 || depth >= MAX_DEPTH)
            continue;
        add_site(sites, instruction, depth, loads);
        for (; top > depth; top--)
            loads[top - 1].kind = LOAD_UNKNOWN;
        top = depth;
        struct load load = load_of(instruction);
        if (depth && load.kind != LOAD_UNKNOWN)
            loads[depth - 1] = load;
        at = instruction.at;
    }
    memset(loads, 0, (size_t)top * sizeof(*loads));
}

void call_sites_find(const struct bytecode *code, struct call_sites *sites)
{
    if (code->size > MAX_BYTECODE_BYTES)
        return;
    flow.code = code;
    flow.table = opcode_table_find(code->minor);
    flow.length = code->size / 2;
    flow.pending_count = 0;
    flow.is_broken = false;
    memset(flow.units, 0, flow.length * sizeof(*flow.units));
    if (code->minor < 9)
        mark_finally_blocks();
    find_depths();
    if (!flow.is_broken)
        list_sites(sites);
}

static int compare_instruction(const void *instruction, const void *site)
{
    return (int)*(const uint32_t *)instruction - ((const struct call_site *)site)->instruction;
}

struct call_site *call_sites_at(const struct call_sites *sites, uint32_t instruction)
{
    return sites->count && instruction < MAX_UNITS
               ? bsearch(&instruction, sites->items, sites->count, sizeof(*sites->items), compare_instruction)
               : NULL;
}
