/* What each version's opcodes do to the stack of values. scripts/python-opcodes.py makes the table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum opcode_role {
    OP_UNKNOWN, /* A debugger or a compiler has put it in another's place. */
    OP_PLAIN,
    OP_EXTENDS, /* It has the higher bits of the next argument. */
    /* The callable lies where the result will. With "after NULL", it is one further up if a NULL lies there. */
    OP_CALLS,
    OP_CALLS_AFTER_NULL,
    OP_CALLS_BEFORE_NULL,
    OP_PREPARES_CALL, /* On 3.11, its specialised forms make the call themselves. */
    OP_ENTERS,        /* It begins a `with`. */
    OP_SEARCHES,      /* It is the operator `in`. */
    OP_COMPARES,      /* On 3.8, two of its arguments make it that operator. */
    OP_LOADS_NAME,
    OP_LOADS_FLAGGED_NAME, /* The argument's lowest bit is a flag. */
    OP_LOADS_LOCAL,
    OP_LOADS_SECOND_LOCAL, /* The argument's lowest four bits name it. */
    OP_BEGINS_FINALLY,
    OP_CALLS_FINALLY,
};

enum jump_kind {
    JUMP_NONE,
    JUMP_AHEAD,
    JUMP_BACK,
    JUMP_TO,
};

struct opcode_shape {
    uint8_t role, jump;
    bool is_end;        /* The next instruction does not follow it. */
    uint8_t caches;     /* So many units of two bytes lie between it and the next. */
    int8_t jump_effect; /* A jump changes the depth by this much more. */
    /* The depth changes by `effect`, and by the others for the argument's lowest byte, its rest, and each flag. */
    int8_t effect, per_unit;
    int16_t per_256;
    uint8_t flags;
    int8_t per_flag;
};

struct opcode_table {
    uint8_t minor;
    struct opcode_shape shapes[80];
    uint8_t shape_numbers[256];
};

/* Every version that has a layout has a table. */
const struct opcode_table *opcode_table_find(unsigned minor);
int64_t opcode_effect(const struct opcode_shape *shape, uint32_t argument);
