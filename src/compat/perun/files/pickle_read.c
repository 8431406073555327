/* Reads a pickle as data. Nothing in it is imported or called: pickle_classes.c imitates the few classes allowed. */
#include "base/json.h"
#include "base/text.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/pickle.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DEEPEST_NESTING 64
/* These are about what jansson takes, with the reader's own pointers. */
#define CONTAINER_BYTES 256
#define MEMBER_BYTES 96
#define VALUE_BYTES 64
#define POINTER_BYTES 16

struct unpickler {
    const unsigned char *start, *at, *end;
    struct read_limits read_limits;
    /* `made` owns every value, so a pickle may nest or refer to itself as it likes, and all is still freed. */
    ARRAY(json_t *) made, stack, memo;
    size_t marks[DEEPEST_NESTING];
    size_t mark_count;
};

static int damaged(struct unpickler *unpickler)
{
    return read_limits_fail(&unpickler->read_limits, "it is damaged, or no pickle of perun's (near byte %zu)",
                            (size_t)(unpickler->at - unpickler->start));
}

static const char *take(struct unpickler *unpickler, uint64_t size)
{
    if (size > (uint64_t)(unpickler->end - unpickler->at)) {
        read_limits_fail(&unpickler->read_limits, "it is cut off");
        return NULL;
    }
    unpickler->at += size;
    return (const char *)unpickler->at - size;
}

static int take_unsigned(struct unpickler *unpickler, size_t size, uint64_t *value)
{
    const char *bytes = take(unpickler, size);
    if (!bytes)
        return -1;
    for (*value = 0; size-- > 0;)
        *value = *value << 8 | (unsigned char)bytes[size];
    return 0;
}

/* Returns NULL where the stack is too shallow. Its top is at depth 0. */
static json_t *peek(const struct unpickler *unpickler, size_t depth)
{
    size_t floor = unpickler->mark_count ? unpickler->marks[unpickler->mark_count - 1] : 0;
    return unpickler->stack.count - floor > depth ? unpickler->stack.items[unpickler->stack.count - 1 - depth] : NULL;
}

static int push_known(struct unpickler *unpickler, json_t *value)
{
    if (!value)
        return damaged(unpickler);
    *ARRAY_PUSH(unpickler->stack) = value;
    return read_limits_spend(&unpickler->read_limits, 1, POINTER_BYTES);
}

/* Takes over a new value, which replaces the top `used` ones. */
static int push(struct unpickler *unpickler, size_t used, json_t *value)
{
    if (value)
        *ARRAY_PUSH(unpickler->made) = value;
    if (!value || (used && !peek(unpickler, used - 1)))
        return damaged(unpickler);
    unpickler->stack.count -= used;
    size_t bytes = json_is_object(value)  ? CONTAINER_BYTES + MEMBER_BYTES
                   : json_is_array(value) ? CONTAINER_BYTES / 2
                                          : VALUE_BYTES;
    return read_limits_spend(&unpickler->read_limits, 1, bytes) < 0 ? -1 : push_known(unpickler, value);
}

static int push_string(struct unpickler *unpickler, size_t length_size)
{
    uint64_t size;
    const char *bytes = take_unsigned(unpickler, length_size, &size) < 0 ? NULL : take(unpickler, size);
    if (!bytes || read_limits_spend(&unpickler->read_limits, 1, size) < 0)
        return -1;
    return push(unpickler, 0, json_stringn_nocheck(bytes, size));
}

static int push_integer(struct unpickler *unpickler, size_t size, bool has_sign)
{
    const unsigned char *bytes = (const unsigned char *)take(unpickler, size);
    if (!bytes)
        return -1;
    double value = has_sign && size && bytes[size - 1] & 0x80 ? -1 : 0;
    while (size-- > 0)
        value = value * 256 + bytes[size];
    return push(unpickler, 0, json_real(value));
}

static int push_float(struct unpickler *unpickler)
{
    const char *bytes = take(unpickler, sizeof(double));
    if (!bytes)
        return -1;
    char reversed[sizeof(double)];
    for (size_t i = 0; i < sizeof(reversed); i++)
        reversed[i] = bytes[sizeof(reversed) - 1 - i];
    double value = perun_unpack_number(perun_type_of('f', sizeof(double)), reversed);
    return push(unpickler, 0, isfinite(value) ? json_real(value) : json_null());
}

static int push_class(struct unpickler *unpickler, size_t used, const char *module, const char *name)
{
    if (!module || !name)
        return damaged(unpickler);
    int class = pickle_find_class(module, name);
    if (class < 0)
        return read_limits_fail(&unpickler->read_limits,
                                "it refers to %.*s.%.*s, which is not perun's data. Nothing was run",
                                TEXT_AT_MOST(60, module), TEXT_AT_MOST(60, name));
    return push(unpickler, used, pickle_class_object((enum pickle_class)class));
}

static int push_class_from_lines(struct unpickler *unpickler)
{
    char lines[2][80];
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const unsigned char *end = memchr(unpickler->at, '\n', (size_t)(unpickler->end - unpickler->at));
        size_t size = (size_t)((end ? end : unpickler->end) - unpickler->at);
        const char *line = take(unpickler, size + 1);
        if (!line)
            return -1;
        snprintf(lines[i], sizeof(lines[i]), "%.*s", (int)(size < sizeof(lines[i]) ? size : sizeof(lines[i])), line);
    }
    return push_class(unpickler, 0, lines[0], lines[1]);
}

/* Removes the last mark, and returns how many values lie above it. Without a mark it returns more than there can be. */
static size_t pop_mark(struct unpickler *unpickler)
{
    return unpickler->mark_count ? unpickler->stack.count - unpickler->marks[--unpickler->mark_count] : SIZE_MAX;
}

static int make_tuple(struct unpickler *unpickler, size_t count)
{
    if (count && !peek(unpickler, count - 1))
        return damaged(unpickler);
    json_t *tuple = json_array();
    for (size_t i = count; i-- > 0;)
        json_array_append(tuple, peek(unpickler, i));
    return push(unpickler, count, tuple);
}

static int append_items(struct unpickler *unpickler, size_t count)
{
    json_t *list = peek(unpickler, count);
    if (!json_is_array(list))
        return damaged(unpickler);
    for (size_t i = count; i-- > 0;)
        json_array_append(list, peek(unpickler, i));
    unpickler->stack.count -= count;
    return 0;
}

static int set_items(struct unpickler *unpickler, size_t count)
{
    json_t *dict = peek(unpickler, count);
    if (!json_is_object(dict) || count % 2)
        return damaged(unpickler);
    for (size_t i = count; i > 0; i -= 2) {
        const json_t *key = peek(unpickler, i - 1);
        char number[32];
        if (json_is_number(key))
            snprintf(number, sizeof(number), "%.17g", json_number_value(key));
        else if (!json_is_string(key))
            return damaged(unpickler);
        if (read_limits_spend(&unpickler->read_limits, 1, MEMBER_BYTES + json_string_length(key)) < 0)
            return -1;
        json_object_set_nocheck(dict, json_is_number(key) ? number : json_string_value(key), peek(unpickler, i - 2));
    }
    unpickler->stack.count -= count;
    return 0;
}

/* Python numbers what it remembers in order, so `index_size` is 0 where it leaves the number out. */
static int remember(struct unpickler *unpickler, size_t index_size)
{
    uint64_t index = unpickler->memo.count;
    if (index_size && take_unsigned(unpickler, index_size, &index) < 0)
        return -1;
    if (index != unpickler->memo.count || !peek(unpickler, 0))
        return damaged(unpickler);
    *ARRAY_PUSH(unpickler->memo) = peek(unpickler, 0);
    return read_limits_spend(&unpickler->read_limits, 1, POINTER_BYTES);
}

static int recall(struct unpickler *unpickler, size_t index_size)
{
    uint64_t index;
    if (take_unsigned(unpickler, index_size, &index) < 0)
        return -1;
    return push_known(unpickler,
                      unpickler->memo.items && index < unpickler->memo.count ? unpickler->memo.items[index] : NULL);
}

static int build(struct unpickler *unpickler)
{
    if (!peek(unpickler, 1) || pickle_set_state(peek(unpickler, 1), peek(unpickler, 0)) < 0)
        return damaged(unpickler);
    unpickler->stack.count--;
    return 0;
}

static int set_mark(struct unpickler *unpickler)
{
    if (unpickler->mark_count == DEEPEST_NESTING)
        return read_limits_fail(&unpickler->read_limits, "it is nested deeper than any file of perun's");
    unpickler->marks[unpickler->mark_count++] = unpickler->stack.count;
    return 0;
}

static int step(struct unpickler *unpickler, enum pickle_opcode opcode)
{
    uint64_t size;
    // clang-format off
    switch (opcode) {
    case OP_PROTOCOL:     return take(unpickler, 1) ? 0 : -1;
    case OP_FRAME:        return take(unpickler, 8) ? 0 : -1;
    case OP_READ_ONLY:    return 0;
    case OP_MARK:         return set_mark(unpickler);
    case OP_NONE:         return push_known(unpickler, json_null());
    case OP_TRUE:         return push_known(unpickler, json_true());
    case OP_FALSE:        return push_known(unpickler, json_false());
    case OP_INT1:         return push_integer(unpickler, 1, false);
    case OP_INT2:         return push_integer(unpickler, 2, false);
    case OP_INT4:         return push_integer(unpickler, 4, true);
    case OP_LONG:         return take_unsigned(unpickler, 1, &size) < 0 ? -1 : push_integer(unpickler, size, true);
    case OP_FLOAT:        return push_float(unpickler);
    case OP_SHORT_TEXT:
    case OP_SHORT_BYTES:  return push_string(unpickler, 1);
    case OP_TEXT:
    case OP_BYTES:        return push_string(unpickler, 4);
    case OP_BYTE_ARRAY:   return push_string(unpickler, 8);
    case OP_EMPTY_DICT:   return push(unpickler, 0, json_object());
    case OP_EMPTY_LIST:
    case OP_EMPTY_TUPLE:  return make_tuple(unpickler, 0);
    case OP_TUPLE1:       return make_tuple(unpickler, 1);
    case OP_TUPLE2:       return make_tuple(unpickler, 2);
    case OP_TUPLE3:       return make_tuple(unpickler, 3);
    case OP_TUPLE:        return make_tuple(unpickler, pop_mark(unpickler));
    case OP_APPEND:       return append_items(unpickler, 1);
    case OP_APPENDS:      return append_items(unpickler, pop_mark(unpickler));
    case OP_SET_ITEM:     return set_items(unpickler, 2);
    case OP_SET_ITEMS:    return set_items(unpickler, pop_mark(unpickler));
    case OP_MEMOIZE:      return remember(unpickler, 0);
    case OP_PUT:          return remember(unpickler, 1);
    case OP_LONG_PUT:     return remember(unpickler, 4);
    case OP_GET:          return recall(unpickler, 1);
    case OP_LONG_GET:     return recall(unpickler, 4);
    case OP_GLOBAL:       return push_class_from_lines(unpickler);
    case OP_STACK_GLOBAL: return push_class(unpickler, 2, json_string_value(peek(unpickler, 1)),
                                            json_string_value(peek(unpickler, 0)));
    case OP_NEW_OBJECT:   return push(unpickler, 2, pickle_new_object(peek(unpickler, 1)));
    case OP_REDUCE:       return push(unpickler, 2, pickle_call(peek(unpickler, 1), peek(unpickler, 0)));
    case OP_BUILD:        return build(unpickler);
    default:              return damaged(unpickler);
    }
    // clang-format on
}

static void unpickler_free(struct unpickler *unpickler)
{
    ARRAY_EACH (value, unpickler->made) {
        json_object_clear(*value);
        json_array_clear(*value);
    }
    ARRAY_EACH (value, unpickler->made)
        json_decref(*value);
    free((void *)unpickler->made.items);
    free((void *)unpickler->stack.items);
    free((void *)unpickler->memo.items);
}

int perun_parse_pickle(struct perun_node *app, const char *data, size_t size, const char *name, struct error *err)
{
    *app = (struct perun_node){0};
    const unsigned char *start = (const unsigned char *)data;
    struct unpickler unpickler = {start, start, start + size, read_limits_start(name, size, err)};
    int status = 0;
    for (const char *opcode; status == 0;) {
        if (!(opcode = take(&unpickler, 1)))
            status = -1;
        else if (*opcode == OP_STOP)
            break;
        else
            status = step(&unpickler, (enum pickle_opcode)(unsigned char)*opcode);
    }
    struct read_limits read_limits = read_limits_start(name, size, err);
    if (status == 0)
        status = perun_from_document(app, peek(&unpickler, 0), &read_limits);
    unpickler_free(&unpickler);
    return status;
}
