#include "base/decimal.h"

#include "base/text.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#define MOST_EXPONENT_DIGITS 3

static const char *after_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool parse_exponent(const char *text, long *exponent)
{
    *exponent = 0;
    if (*text != 'e' && *text != 'E')
        return !*text;
    const char *digits = after_sign(text + 1);
    size_t count = strspn(digits, DIGITS);
    *exponent = strtol(text + 1, NULL, 10);
    return count > 0 && count <= MOST_EXPONENT_DIGITS && !digits[count];
}

bool decimal_parse(const char *text, struct decimal *number)
{
    const char *start = after_sign(text), *point = start + strspn(start, DIGITS);
    const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
    long exponent;
    if (end - start == (*point == '.') || !parse_exponent(end, &exponent))
        return false;
    const char *first = start + strspn(start, "0.");
    if (first >= end) {
        *number = (struct decimal){0, 0, end, end};
        /* Nobody writes zero as 0e12, but a hash can look like that. */
        return exponent == 0;
    }
    while (end[-1] == '0' || end[-1] == '.')
        end--;
    *number = (struct decimal){*text == '-' ? -1 : 1, exponent + (point - first) + (first > point), first, end};
    return number->exponent > DBL_MIN_10_EXP && number->exponent <= DBL_MAX_10_EXP;
}

static int compare_sizes(const struct decimal *a, const struct decimal *b)
{
    if (a->exponent != b->exponent)
        return a->exponent < b->exponent ? -1 : 1;
    const char *x = a->digits, *y = b->digits;
    for (; x < a->end && y < b->end; x++, y++) {
        x += *x == '.';
        y += *y == '.';
        if (*x != *y)
            return *x < *y ? -1 : 1;
    }
    return (x < a->end) - (y < b->end);
}

int decimal_compare(const struct decimal *a, const struct decimal *b)
{
    if (a->sign != b->sign)
        return a->sign < b->sign ? -1 : 1;
    return a->sign * compare_sizes(a, b);
}

void decimal_append(struct buffer *out, const struct decimal *number)
{
    buffer_add(out, number->sign < 0 ? "-0." : "0.");
    for (const char *digit = number->digits; digit < number->end; digit++)
        if (*digit != '.')
            buffer_append(out, digit, 1);
    buffer_printf(out, "e%ld", number->exponent);
}
