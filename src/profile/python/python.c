#include "profile/python/python.h"

struct python_reader *python_new(struct address_space *space, struct layers *layers)
{
    (void)space, (void)layers;
    return NULL;
}

bool python_begin_tick(struct python_reader *reader)
{
    return reader;
}

bool python_read_stack(struct python_reader *reader, pid_t tid, struct seen_stack *stack)
{
    return reader && tid && stack;
}

bool python_is_at_same_instruction(struct python_reader *reader, pid_t tid)
{
    return reader && tid;
}

pid_t python_gil_holder(struct python_reader *reader)
{
    return !!reader;
}

bool python_is_gil_futex(struct python_reader *reader, uint64_t address)
{
    return reader && address;
}

const struct interpreter_code *python_interpreter_code(const struct python_reader *reader)
{
    (void)reader;
    return NULL;
}

void python_free(struct python_reader *reader)
{
    (void)reader;
}
