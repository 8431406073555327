#include "import/numbers.h"

#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define DIGITS "0123456789"
/* A double holds this many digits exactly, so one division rounds them as strtod does. */
#define MOST_EXACT_DIGITS 15

/* Whether `text` starts with three digits and no more. */
static bool is_group(const char *text)
{
    return strspn(text, DIGITS) == 3;
}

/* Copies the number at the start of `cell` as C spells it, and returns what follows. The last mark is the decimal one,
 * unless it repeats. `may_be_thousands` is that mark in a number like 1,234. */
static const char *respell(const char *cell, char *out, size_t size, char *may_be_thousands)
{
    const char *start = cell + (*cell == '-' || *cell == '+'), *end = start, *decimal = NULL;
    size_t marks = 0, length = 0;
    for (; isdigit((unsigned char)*end) || (*end && strchr(".,", *end)) ||
           (*end && strchr(" '", *end) && is_group(end + 1));
         end++) {
        marks += !isdigit((unsigned char)*end);
        if (*end == '.' || *end == ',')
            decimal = memchr(start, *end, (size_t)(end - start)) ? NULL : end;
    }
    if (marks == 1 && decimal && is_group(decimal + 1) && decimal > start && decimal - start <= 3 && *start != '0')
        *may_be_thousands = *decimal;
    if ((*end == 'e' || *end == 'E') && end[1] && strchr("+-" DIGITS, end[1]))
        end += 2 + strspn(end + 2, DIGITS);
    for (const char *c = cell; c < end; c++) {
        bool separates_groups = c != decimal && strchr("., '", *c) && is_group(c + 1);
        if (length + 1 == size)
            return NULL;
        if (!separates_groups)
            out[length++] = (char)(c == decimal ? '.' : *c);
    }
    out[length] = '\0';
    return end + strspn(end, " ");
}

static bool is_digit(char c)
{
    return (unsigned)(c - '0') < 10;
}

/* Nearly every cell is digits with at most one point, and strtod would take most of the time of reading a log. */
static bool read_plain(const char *cell, struct cell_number *number)
{
    uint64_t digits = 0, divisor = 1;
    const char *end = cell;
    for (; is_digit(*end) && end - cell < MOST_EXACT_DIGITS; end++)
        digits = digits * 10 + (uint64_t)(*end - '0');
    if (*end == '.' && end > cell)
        for (end++; is_digit(*end) && end - cell < MOST_EXACT_DIGITS; end++, divisor *= 10)
            digits = digits * 10 + (uint64_t)(*end - '0');
    bool has_unit = *end == ' ' && end[1] > ' ' && !is_digit(end[1]);
    if (end == cell || (*end && !has_unit && *end != '%' && *end != 'W' && *end != 'M' && *end != 'C'))
        return false;
    *number = (struct cell_number){(double)digits / (double)divisor, end + has_unit};
    return true;
}

struct cell_number cell_read_number(const char *cell, char separator)
{
    struct cell_number number;
    if (read_plain(cell, &number) && (separator != ';' || !strchr(cell, '.')))
        return number;
    char spelled[48], mark = '\0';
    number.rest = respell(cell, spelled, sizeof(spelled), &mark);
    if (!number.rest || !parse_number(spelled, &number.value))
        return (struct cell_number){NAN, cell};
    /* Where semicolons separate the cells, a point may separate thousands. */
    number.may_be_thousands = mark == ',' || (mark == '.' && separator == ';');
    return number;
}
