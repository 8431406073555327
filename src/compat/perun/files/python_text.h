/* Values as Python prints them. */
#pragma once

#include "base/buffer.h"
#include "compat/perun/files/tree.h"

struct number_text {
    char text[40];
};

/* Gives the shortest text that reads back the same in that type, such as "3", "3.0" or "1e-06". It is empty for NAN. */
struct number_text python_number(const struct perun_type *type, double value);
struct number_text python_float(double value);
/* Appends a value of the metadata as str() would give it. */
void python_append_text(struct buffer *out, const json_t *value);
