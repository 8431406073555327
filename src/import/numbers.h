/* Numbers as programs and spreadsheets of any locale write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A double holds this many digits exactly, so one division rounds them as strtod does. */
#define NUMBER_EXACT_DIGITS 15

struct cell_number {
    double value;     /* It is NAN if the text does not start with a number. */
    const char *rest; /* This follows the number and any spaces, as a unit does. */
    /* It is spelled like 1,234, which is read as a fraction but may be a thousand times as much. */
    bool may_be_thousands;
};

/* The table's separator tells what a comma or a point can mean. */
struct cell_number cell_read_number(const char *cell, char separator);

/* Adds the digits at `text` to the end of `*digits`, and returns what follows them. */
static inline const char *number_append_digits(const char *text, uint64_t *digits)
{
    uint64_t value = *digits;
    for (uint64_t digit; (digit = (uint64_t)(unsigned char)*text - '0') < 10; text++)
        value = value * 10 + digit;
    *digits = value;
    return text;
}

/* `decimals` is at most NUMBER_EXACT_DIGITS. */
static inline double number_with_decimals(uint64_t digits, long decimals)
{
    static const double powers[NUMBER_EXACT_DIGITS + 1] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    return (double)(int64_t)digits / powers[decimals];
}

/* Reads digits with at most one point among them, and returns their end, or `text` if it cannot. Nearly every cell is
 * such a number, and strtod would take most of the time of reading a log. */
static inline const char *number_read_digits(const char *text, double *number)
{
    uint64_t digits = 0;
    const char *point = number_append_digits(text, &digits);
    *number = (double)(int64_t)digits;
    if (*point != '.' || point == text)
        return point - text <= NUMBER_EXACT_DIGITS ? point : text;
    const char *end = number_append_digits(point + 1, &digits);
    if (end - text > NUMBER_EXACT_DIGITS)
        return text;
    *number = number_with_decimals(digits, end - point - 1);
    return end;
}
