/* Numbers that a user typed, compared digit by digit. As doubles, two seeds of 20 digits could be equal. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* It is sign * 0.DIGITS * 10^exponent, and borrows its digits from the text. */
struct decimal {
    int sign; /* It is 0 for zero, which has no digits. */
    long exponent;
    const char *digits, *end; /* Neither end is a zero. A point may lie between them. */
};

/* Reads "7", "-.5" or "1e-4", and nothing after it. What a double cannot hold, such as the hash 1e5321, is no number.
 */
bool decimal_parse(const char *text, struct decimal *number);
/* Gives -1, 0 or 1. */
int decimal_compare(const struct decimal *a, const struct decimal *b);
/* Appends the one spelling that all equal numbers share. It is itself a number. */
void decimal_append(struct buffer *out, const struct decimal *number);
