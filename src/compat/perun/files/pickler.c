#include "compat/perun/files/pickler.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define PROTOCOL 4

static void put_bits(struct pickler *pickler, uint64_t bits, size_t size)
{
    for (size_t i = 0; i < size; i++)
        putc_unlocked((int)(bits >> 8 * i & 0xFF), pickler->out);
}

void pickler_op(struct pickler *pickler, enum pickle_opcode opcode)
{
    put_bits(pickler, opcode, 1);
}

bool pickler_recall(struct pickler *pickler, struct memo_key *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(key->text, sizeof(key->text), format, args);
    va_end(args);
    size_t index;
    bool known = text_index_find(&pickler->memo, key->text, &index);
    if (known) {
        pickler_op(pickler, index > UINT8_MAX ? OP_LONG_GET : OP_GET);
        put_bits(pickler, index, index > UINT8_MAX ? 4 : 1);
    }
    return known;
}

void pickler_remember(struct pickler *pickler, const struct memo_key *key)
{
    text_index_add(&pickler->memo, key->text, pickler->memo_count++);
    pickler_op(pickler, OP_MEMOIZE);
}

void pickler_text(struct pickler *pickler, const char *text)
{
    struct memo_key key;
    size_t size = strlen(text);
    bool is_short = size < sizeof(key.text) / 2;
    if (is_short && pickler_recall(pickler, &key, "text %s", text))
        return;
    pickler_op(pickler, is_short ? OP_SHORT_TEXT : OP_TEXT);
    put_bits(pickler, size, is_short ? 1 : 4);
    fputs(text, pickler->out);
    if (is_short)
        pickler_remember(pickler, &key);
}

static uint64_t bits_of(const struct perun_type *type, double value)
{
    value = perun_type_round(type, value);
    if (type->kind != 'f')
        return type->kind == 'u' || isnan(value) ? perun_as_unsigned(value) : (uint64_t)perun_as_signed(value);
    union {
        double wide;
        uint64_t bits;
    } wide = {value};
    if (type->size == sizeof(double))
        return wide.bits;
    union {
        float narrow;
        uint32_t bits;
    } narrow = {(float)value};
    return narrow.bits;
}

static void put_float(struct pickler *pickler, double value)
{
    pickler_op(pickler, OP_FLOAT);
    put_bits(pickler, __builtin_bswap64(bits_of(perun_type_of('f', sizeof(double)), value)), sizeof(double));
}

void pickler_integer(struct pickler *pickler, double value)
{
    pickler_op(pickler, OP_LONG);
    put_bits(pickler, sizeof(uint64_t) + 1, 1);
    put_bits(pickler, value < 0 ? (uint64_t)perun_as_signed(value) : perun_as_unsigned(value), sizeof(uint64_t));
    put_bits(pickler, value < 0 ? UINT8_MAX : 0, 1);
}

static void put_class(struct pickler *pickler, enum pickle_class class)
{
    struct memo_key key;
    if (pickler_recall(pickler, &key, "class %d", (int)class))
        return;
    pickler_text(pickler, pickle_names[class].module);
    pickler_text(pickler, pickle_names[class].name);
    pickler_op(pickler, OP_STACK_GLOBAL);
    pickler_remember(pickler, &key);
}

void pickler_member(struct pickler *pickler, enum pickle_class class, const char *text, double number)
{
    put_class(pickler, class);
    if (text)
        pickler_text(pickler, text);
    else
        (class == CLASS_NODE_TYPE ? pickler_integer : put_float)(pickler, number);
    pickler_op(pickler, OP_TUPLE1);
    pickler_op(pickler, OP_REDUCE);
}

void pickler_dtype(struct pickler *pickler, const struct perun_type *type)
{
    struct memo_key key;
    if (pickler_recall(pickler, &key, "dtype %s", type->name))
        return;
    put_class(pickler, CLASS_DTYPE);
    pickler_text(pickler, (char[]){type->kind, (char)('0' + type->size), '\0'});
    pickler_op(pickler, OP_TUPLE1);
    pickler_op(pickler, OP_REDUCE);
    pickler_remember(pickler, &key);
}

void pickler_field(struct pickler *pickler, const char *name, const struct perun_type *type, double value)
{
    pickler_text(pickler, name);
    if (isnan(value) && type->kind != 'f') {
        put_float(pickler, value);
        return;
    }
    put_class(pickler, CLASS_SCALAR);
    pickler_dtype(pickler, type);
    pickler_op(pickler, OP_SHORT_BYTES);
    put_bits(pickler, type->size, 1);
    put_bits(pickler, bits_of(type, value), type->size);
    pickler_op(pickler, OP_TUPLE2);
    pickler_op(pickler, OP_REDUCE);
}

void pickler_array(struct pickler *pickler, const struct perun_type *type, const struct perun_numbers *numbers)
{
    put_class(pickler, CLASS_EMPTY_ARRAY);
    put_class(pickler, CLASS_ARRAY);
    pickler_integer(pickler, 0);
    pickler_op(pickler, OP_TUPLE1);
    pickler_text(pickler, "b");
    pickler_op(pickler, OP_TUPLE3);
    pickler_op(pickler, OP_REDUCE);
    /* Its state is a version, the shape, the type, whether it is in Fortran's order, and the bytes. */
    pickler_op(pickler, OP_MARK);
    pickler_integer(pickler, 1);
    pickler_integer(pickler, (double)numbers->count);
    pickler_op(pickler, OP_TUPLE1);
    pickler_dtype(pickler, type);
    pickler_op(pickler, OP_FALSE);
    pickler_op(pickler, OP_BYTES);
    put_bits(pickler, numbers->count * type->size, 4);
    ARRAY_EACH (number, *numbers)
        put_bits(pickler, bits_of(type, *number), type->size);
    pickler_op(pickler, OP_TUPLE);
    pickler_op(pickler, OP_BUILD);
}

void pickler_begin_dict(struct pickler *pickler, const char *name)
{
    if (name)
        pickler_text(pickler, name);
    pickler_op(pickler, OP_EMPTY_DICT);
    pickler_op(pickler, OP_MARK);
}

void pickler_begin_object(struct pickler *pickler, enum pickle_class class)
{
    put_class(pickler, class);
    pickler_op(pickler, OP_EMPTY_TUPLE);
    pickler_op(pickler, OP_NEW_OBJECT);
    pickler_begin_dict(pickler, NULL);
}

void pickler_end_object(struct pickler *pickler)
{
    pickler_op(pickler, OP_SET_ITEMS);
    pickler_op(pickler, OP_BUILD);
}

void pickler_constant(struct pickler *pickler, const char *name, enum pickle_opcode constant)
{
    pickler_text(pickler, name);
    pickler_op(pickler, constant);
}

void pickler_plain(struct pickler *pickler, const json_t *value)
{
    if (json_is_string(value))
        pickler_text(pickler, json_string_value(value));
    else if (json_is_number(value))
        (json_is_integer(value) ? pickler_integer : put_float)(pickler, json_number_value(value));
    else if (!json_is_array(value))
        pickler_op(pickler, json_is_true(value) ? OP_TRUE : json_is_false(value) ? OP_FALSE : OP_NONE);
    else
        pickler_op(pickler, OP_EMPTY_LIST);
    for (size_t i = 0; i < json_array_size(value); i++) {
        pickler_plain(pickler, json_array_get(value, i));
        pickler_op(pickler, OP_APPEND);
    }
}

struct pickler pickler_start(FILE *out)
{
    struct pickler pickler = {out};
    pickler_op(&pickler, OP_PROTOCOL);
    put_bits(&pickler, PROTOCOL, 1);
    return pickler;
}

void pickler_finish(struct pickler *pickler)
{
    pickler_op(pickler, OP_STOP);
    text_index_free(&pickler->memo);
}
