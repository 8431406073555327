/* Numbers as programs and spreadsheets of any locale write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A double holds this many digits exactly, so one division rounds them as strtod does. */
#define NUMBER_EXACT_DIGITS 15

struct cell_number {
    double value;     /* NAN if the text does not start with a number. */
    const char *rest; /* What follows it and any spaces, such as a unit. */
    /* It is spelled like 1,234, which is read as a fraction but may be a thousand times as much. */
    bool may_be_thousands;
};

/* The table's separator tells what a comma or a point can mean. */
struct cell_number cell_read_number(const char *cell, char separator);

/* Reads digits with at most one point among them, and returns their end, or `text` if it cannot. Nearly every cell is
 * such a number, and strtod would take most of the time of reading a log. */
static inline const char *number_read_digits(const char *text, double *number)
{
    uint64_t digits = 0, divisor = 1;
    const char *end = text;
    for (unsigned digit; (digit = (unsigned)(*end - '0')) < 10; end++)
        digits = digits * 10 + digit;
    if (*end == '.' && end > text)
        for (unsigned digit; (digit = (unsigned)(*++end - '0')) < 10; divisor *= 10)
            digits = digits * 10 + digit;
    *number = divisor > 1 ? (double)(int64_t)digits / (double)(int64_t)divisor : (double)(int64_t)digits;
    return end - text <= NUMBER_EXACT_DIGITS ? end : text;
}
