#include "profile/python/opcodes.h"

#include "base/memory.h"
#include "profile/python/layout.h"

static const struct opcode_table tables[] = {
#include "profile/python/opcodes.inc"
};
_Static_assert(COUNT_OF(tables) == NEWEST_PYTHON_MINOR - OLDEST_PYTHON_MINOR + 1, "a version lacks its opcodes");

const struct opcode_table *opcode_table_find(unsigned minor)
{
    return &tables[minor - OLDEST_PYTHON_MINOR];
}

int64_t opcode_effect(const struct opcode_shape *shape, uint32_t argument)
{
    return shape->effect + shape->per_unit * (int64_t)(argument % 256) + shape->per_256 * (int64_t)(argument / 256) +
           shape->per_flag * (int64_t)__builtin_popcount(argument & shape->flags);
}
