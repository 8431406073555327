/* What the reader and the writer of pickles share: Python's opcodes, and the few classes that perun's data is made of.
 */
#pragma once

#include "compat/perun/files/read_limits.h"

enum pickle_opcode {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_BYTES = 'B',
    OP_SHORT_BYTES = 'C',
    OP_FLOAT = 'G',
    OP_INT4 = 'J',
    OP_INT1 = 'K',
    OP_INT2 = 'M',
    OP_NONE = 'N',
    OP_REDUCE = 'R',
    OP_TEXT = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_BUILD = 'b',
    OP_GLOBAL = 'c',
    OP_APPENDS = 'e',
    OP_GET = 'h',
    OP_LONG_GET = 'j',
    OP_PUT = 'q',
    OP_LONG_PUT = 'r',
    OP_SET_ITEM = 's',
    OP_TUPLE = 't',
    OP_SET_ITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTOCOL = 0x80,
    OP_NEW_OBJECT = 0x81,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2 = 0x86,
    OP_TUPLE3 = 0x87,
    OP_TRUE = 0x88,
    OP_FALSE = 0x89,
    OP_LONG = 0x8A,
    OP_SHORT_TEXT = 0x8C,
    OP_STACK_GLOBAL = 0x93,
    OP_MEMOIZE = 0x94,
    OP_FRAME = 0x95,
    OP_BYTE_ARRAY = 0x96,
    OP_READ_ONLY = 0x98,
};

enum pickle_class {
    CLASS_NODE,
    CLASS_METRIC,
    CLASS_STATS,
    CLASS_RAW_DATA,
    CLASS_REGION,
    CLASS_SCALE,
    /* The next ones are enumerations. */
    CLASS_NODE_TYPE,
    CLASS_METRIC_TYPE,
    CLASS_RULE,
    CLASS_DEVICE,
    CLASS_UNIT,
    CLASS_MAGNITUDE,
    /* The next ones are NumPy's. */
    CLASS_DTYPE,
    CLASS_ARRAY,
    CLASS_EMPTY_ARRAY,
    CLASS_ARRAY_FROM_BYTES,
    CLASS_SCALAR,
    /* Some releases of Python 3.11 and 3.12 store a member of an enumeration as getattr(CLASS, NAME). */
    CLASS_MEMBER,
    CLASS_COUNT,
};

extern const struct pickle_name {
    const char *module, *name;
} pickle_names[CLASS_COUNT];

/* The functions below stand for calls into those classes. They make plain data, and give NULL or -1 for anything else.
 */

/* Returns -1 if it is none of those classes. */
int pickle_find_class(const char *module, const char *name);
/* Returns an object that stands for the class itself. */
json_t *pickle_class_object(enum pickle_class class);
json_t *pickle_new_object(const json_t *class);
json_t *pickle_call(const json_t *class, const json_t *arguments);
/* Moves the state into the object. */
int pickle_set_state(json_t *object, json_t *state);
