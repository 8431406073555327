#include "import/numbers.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Returns whether `text` starts with three digits and no more. */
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

struct cell_number cell_read_number(const char *cell, char separator)
{
    struct cell_number number;
    const char *end = number_read_digits(cell, &number.value);
    const char *unit = end + (*end == ' ');
    bool is_whole = !*end || *unit == '%' || (*unit >= 'A' && *unit != 'e' && *unit != 'E');
    if (end > cell && is_whole && (separator != ';' || !memchr(cell, '.', (size_t)(end - cell))))
        return (struct cell_number){number.value, unit};
    char spelled[48], mark = '\0';
    number.rest = respell(cell, spelled, sizeof(spelled), &mark);
    if (!number.rest || !parse_number(spelled, &number.value))
        return (struct cell_number){NAN, cell};
    /* Where semicolons separate the cells, a point may separate thousands. */
    number.may_be_thousands = mark == ',' || (mark == '.' && separator == ';');
    return number;
}
