/* Writes Python's and NumPy's values as a pickle, in protocol 4. */
#pragma once

#include "base/text_index.h"
#include "compat/perun/files/pickle.h"

#include <stdio.h>

struct pickler {
    FILE *out;
    struct text_index memo; /* It finds the number of a value that was written before, by a description. */
    size_t memo_count;
};

struct memo_key {
    char text[160];
};

struct pickler pickler_start(FILE *out);
void pickler_finish(struct pickler *pickler);

void pickler_op(struct pickler *pickler, enum pickle_opcode opcode);
/* Returns true if it could refer to an earlier copy. Otherwise write the value, and then call pickler_remember(). */
bool pickler_recall(struct pickler *pickler, struct memo_key *key, const char *format, ...) PRINTF_LIKE(3);
void pickler_remember(struct pickler *pickler, const struct memo_key *key);
void pickler_text(struct pickler *pickler, const char *text);
void pickler_integer(struct pickler *pickler, double value);
/* Writes a member of an enumeration. Its value is the text, or with NULL the number. */
void pickler_member(struct pickler *pickler, enum pickle_class class, const char *text, double number);
void pickler_dtype(struct pickler *pickler, const struct perun_type *type);
/* Writes the value as a scalar of NumPy's, like those that perun gets from its own HDF5 files. */
void pickler_field(struct pickler *pickler, const char *name, const struct perun_type *type, double value);
void pickler_array(struct pickler *pickler, const struct perun_type *type, const struct perun_numbers *numbers);
/* Keys and values follow, up to OP_SET_ITEMS. */
void pickler_begin_dict(struct pickler *pickler, const char *name);
void pickler_begin_object(struct pickler *pickler, enum pickle_class class);
void pickler_end_object(struct pickler *pickler);
void pickler_constant(struct pickler *pickler, const char *name, enum pickle_opcode constant);
void pickler_plain(struct pickler *pickler, const json_t *value);
