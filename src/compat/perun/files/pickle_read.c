/* Reads a pickle as data. Nothing in it is imported or called: pickle_classes.c imitates the few classes allowed. */
#include "base/json.h"
#include "base/text.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/pickle.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DEEPEST_NESTING 64
/* About what jansson takes, with the reader's own pointers. */
#define CONTAINER_BYTES 256
#define MEMBER_BYTES 96
#define VALUE_BYTES 64
#define POINTER_BYTES 16

struct machine {
    const unsigned char *start, *at, *end;
    struct read_limits read_limits;
    /* `made` owns every value, so a pickle may nest or refer to itself as it likes, and all is still freed. */
    ARRAY(json_t *) made, stack, memo;
    size_t marks[DEEPEST_NESTING];
    size_t mark_count;
};

static int damaged(struct machine *machine)
{
    return read_limits_fail(&machine->read_limits, "it is damaged, or no pickle of perun's (near byte %zu)",
                            (size_t)(machine->at - machine->start));
}

static const char *take(struct machine *machine, uint64_t size)
{
    if (size > (uint64_t)(machine->end - machine->at)) {
        read_limits_fail(&machine->read_limits, "it is cut off");
        return NULL;
    }
    machine->at += size;
    return (const char *)machine->at - size;
}

static int take_unsigned(struct machine *machine, size_t size, uint64_t *value)
{
    const char *bytes = take(machine, size);
    if (!bytes)
        return -1;
    for (*value = 0; size-- > 0;)
        *value = *value << 8 | (unsigned char)bytes[size];
    return 0;
}

/* NULL where the stack is too shallow. 0 is its top. */
static json_t *peek(const struct machine *machine, size_t depth)
{
    size_t floor = machine->mark_count ? machine->marks[machine->mark_count - 1] : 0;
    return machine->stack.count - floor > depth ? machine->stack.items[machine->stack.count - 1 - depth] : NULL;
}

static int push_known(struct machine *machine, json_t *value)
{
    if (!value)
        return damaged(machine);
    *ARRAY_PUSH(machine->stack) = value;
    return read_limits_spend(&machine->read_limits, 1, POINTER_BYTES);
}

/* Takes over a new value, which replaces the top `used` ones. */
static int push(struct machine *machine, size_t used, json_t *value)
{
    if (value)
        *ARRAY_PUSH(machine->made) = value;
    if (!value || (used && !peek(machine, used - 1)))
        return damaged(machine);
    machine->stack.count -= used;
    size_t bytes = json_is_object(value)  ? CONTAINER_BYTES + MEMBER_BYTES
                   : json_is_array(value) ? CONTAINER_BYTES / 2
                                          : VALUE_BYTES;
    return read_limits_spend(&machine->read_limits, 1, bytes) < 0 ? -1 : push_known(machine, value);
}

static int push_string(struct machine *machine, size_t length_size)
{
    uint64_t size;
    const char *bytes = take_unsigned(machine, length_size, &size) < 0 ? NULL : take(machine, size);
    if (!bytes || read_limits_spend(&machine->read_limits, 1, size) < 0)
        return -1;
    return push(machine, 0, json_stringn_nocheck(bytes, size));
}

static int push_integer(struct machine *machine, size_t size, bool has_sign)
{
    const unsigned char *bytes = (const unsigned char *)take(machine, size);
    if (!bytes)
        return -1;
    double value = has_sign && size && bytes[size - 1] & 0x80 ? -1 : 0;
    while (size-- > 0)
        value = value * 256 + bytes[size];
    return push(machine, 0, json_real(value));
}

static int push_float(struct machine *machine)
{
    const char *bytes = take(machine, sizeof(double));
    if (!bytes)
        return -1;
    char reversed[sizeof(double)];
    for (size_t i = 0; i < sizeof(reversed); i++)
        reversed[i] = bytes[sizeof(reversed) - 1 - i];
    double value = perun_unpack_number(perun_type_of('f', sizeof(double)), reversed);
    return push(machine, 0, isfinite(value) ? json_real(value) : json_null());
}

static int push_class(struct machine *machine, size_t used, const char *module, const char *name)
{
    if (!module || !name)
        return damaged(machine);
    int class = pickle_find_class(module, name);
    if (class < 0)
        return read_limits_fail(&machine->read_limits,
                                "it refers to %.*s.%.*s, which is not perun's data. Nothing was run",
                                TEXT_AT_MOST(60, module), TEXT_AT_MOST(60, name));
    return push(machine, used, pickle_class_object((enum pickle_class)class));
}

static int push_class_from_lines(struct machine *machine)
{
    char lines[2][80];
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const unsigned char *end = memchr(machine->at, '\n', (size_t)(machine->end - machine->at));
        size_t size = (size_t)((end ? end : machine->end) - machine->at);
        const char *line = take(machine, size + 1);
        if (!line)
            return -1;
        snprintf(lines[i], sizeof(lines[i]), "%.*s", (int)(size < sizeof(lines[i]) ? size : sizeof(lines[i])), line);
    }
    return push_class(machine, 0, lines[0], lines[1]);
}

/* How many values lie above the last mark, which it removes. Without one, more than there can be. */
static size_t pop_mark(struct machine *machine)
{
    return machine->mark_count ? machine->stack.count - machine->marks[--machine->mark_count] : SIZE_MAX;
}

static int make_tuple(struct machine *machine, size_t count)
{
    if (count && !peek(machine, count - 1))
        return damaged(machine);
    json_t *tuple = json_array();
    for (size_t i = count; i-- > 0;)
        json_array_append(tuple, peek(machine, i));
    return push(machine, count, tuple);
}

static int append_items(struct machine *machine, size_t count)
{
    json_t *list = peek(machine, count);
    if (!json_is_array(list))
        return damaged(machine);
    for (size_t i = count; i-- > 0;)
        json_array_append(list, peek(machine, i));
    machine->stack.count -= count;
    return 0;
}

static int set_items(struct machine *machine, size_t count)
{
    json_t *dict = peek(machine, count);
    if (!json_is_object(dict) || count % 2)
        return damaged(machine);
    for (size_t i = count; i > 0; i -= 2) {
        const json_t *key = peek(machine, i - 1);
        char number[32];
        if (json_is_number(key))
            snprintf(number, sizeof(number), "%.17g", json_number_value(key));
        else if (!json_is_string(key))
            return damaged(machine);
        if (read_limits_spend(&machine->read_limits, 1, MEMBER_BYTES + json_string_length(key)) < 0)
            return -1;
        json_object_set_nocheck(dict, json_is_number(key) ? number : json_string_value(key), peek(machine, i - 2));
    }
    machine->stack.count -= count;
    return 0;
}

/* Python numbers what it remembers in order, so `index_size` is 0 where it leaves the number out. */
static int remember(struct machine *machine, size_t index_size)
{
    uint64_t index = machine->memo.count;
    if (index_size && take_unsigned(machine, index_size, &index) < 0)
        return -1;
    if (index != machine->memo.count || !peek(machine, 0))
        return damaged(machine);
    *ARRAY_PUSH(machine->memo) = peek(machine, 0);
    return read_limits_spend(&machine->read_limits, 1, POINTER_BYTES);
}

static int recall(struct machine *machine, size_t index_size)
{
    uint64_t index;
    if (take_unsigned(machine, index_size, &index) < 0)
        return -1;
    return push_known(machine, machine->memo.items && index < machine->memo.count ? machine->memo.items[index] : NULL);
}

static int build(struct machine *machine)
{
    if (!peek(machine, 1) || pickle_set_state(peek(machine, 1), peek(machine, 0)) < 0)
        return damaged(machine);
    machine->stack.count--;
    return 0;
}

static int set_mark(struct machine *machine)
{
    if (machine->mark_count == DEEPEST_NESTING)
        return read_limits_fail(&machine->read_limits, "it is nested deeper than any file of perun's");
    machine->marks[machine->mark_count++] = machine->stack.count;
    return 0;
}

static int step(struct machine *machine, enum pickle_opcode opcode)
{
    uint64_t size;
    // clang-format off
    switch (opcode) {
    case OP_PROTOCOL:     return take(machine, 1) ? 0 : -1;
    case OP_FRAME:        return take(machine, 8) ? 0 : -1;
    case OP_READ_ONLY:    return 0;
    case OP_MARK:         return set_mark(machine);
    case OP_NONE:         return push_known(machine, json_null());
    case OP_TRUE:         return push_known(machine, json_true());
    case OP_FALSE:        return push_known(machine, json_false());
    case OP_INT1:         return push_integer(machine, 1, false);
    case OP_INT2:         return push_integer(machine, 2, false);
    case OP_INT4:         return push_integer(machine, 4, true);
    case OP_LONG:         return take_unsigned(machine, 1, &size) < 0 ? -1 : push_integer(machine, size, true);
    case OP_FLOAT:        return push_float(machine);
    case OP_SHORT_TEXT:
    case OP_SHORT_BYTES:  return push_string(machine, 1);
    case OP_TEXT:
    case OP_BYTES:        return push_string(machine, 4);
    case OP_BYTE_ARRAY:   return push_string(machine, 8);
    case OP_EMPTY_DICT:   return push(machine, 0, json_object());
    case OP_EMPTY_LIST:
    case OP_EMPTY_TUPLE:  return make_tuple(machine, 0);
    case OP_TUPLE1:       return make_tuple(machine, 1);
    case OP_TUPLE2:       return make_tuple(machine, 2);
    case OP_TUPLE3:       return make_tuple(machine, 3);
    case OP_TUPLE:        return make_tuple(machine, pop_mark(machine));
    case OP_APPEND:       return append_items(machine, 1);
    case OP_APPENDS:      return append_items(machine, pop_mark(machine));
    case OP_SET_ITEM:     return set_items(machine, 2);
    case OP_SET_ITEMS:    return set_items(machine, pop_mark(machine));
    case OP_MEMOIZE:      return remember(machine, 0);
    case OP_PUT:          return remember(machine, 1);
    case OP_LONG_PUT:     return remember(machine, 4);
    case OP_GET:          return recall(machine, 1);
    case OP_LONG_GET:     return recall(machine, 4);
    case OP_GLOBAL:       return push_class_from_lines(machine);
    case OP_STACK_GLOBAL: return push_class(machine, 2, json_string_value(peek(machine, 1)),
                                            json_string_value(peek(machine, 0)));
    case OP_NEW_OBJECT:   return push(machine, 2, pickle_new_object(peek(machine, 1)));
    case OP_REDUCE:       return push(machine, 2, pickle_call(peek(machine, 1), peek(machine, 0)));
    case OP_BUILD:        return build(machine);
    default:              return damaged(machine);
    }
    // clang-format on
}

static void machine_free(struct machine *machine)
{
    ARRAY_EACH (value, machine->made) {
        json_object_clear(*value);
        json_array_clear(*value);
    }
    ARRAY_EACH (value, machine->made)
        json_decref(*value);
    free((void *)machine->made.items);
    free((void *)machine->stack.items);
    free((void *)machine->memo.items);
}

int perun_parse_pickle(struct perun_node *app, const char *data, size_t size, const char *name, struct error *err)
{
    *app = (struct perun_node){0};
    const unsigned char *start = (const unsigned char *)data;
    struct machine machine = {start, start, start + size, read_limits_start(name, size, err)};
    int status = 0;
    for (const char *opcode; status == 0;) {
        if (!(opcode = take(&machine, 1)))
            status = -1;
        else if (*opcode == OP_STOP)
            break;
        else
            status = step(&machine, (enum pickle_opcode)(unsigned char)*opcode);
    }
    struct read_limits read_limits = read_limits_start(name, size, err);
    if (status == 0)
        status = perun_from_document(app, peek(&machine, 0), &read_limits);
    machine_free(&machine);
    return status;
}
