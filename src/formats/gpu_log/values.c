#include "formats/gpu_log/values.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

/* Generous, so that only a wrong column, a wrong unit or a driver's stand-in for "unknown" lies outside. */
static const struct {
    double least, most;
} ranges[] = {
    [DIMENSION_PERCENT] = {0, 100},       [DIMENSION_BYTES] = {0, 2048 * GIB}, [DIMENSION_POWER] = {0, 6000},
    [DIMENSION_TEMPERATURE] = {-60, 200}, [DIMENSION_FREQUENCY] = {0, 50e9},
};

static bool is_among(const char *cell, const char *const *words)
{
    while (*words && strcasecmp(cell, *words) != 0)
        words++;
    return *words != NULL;
}

bool log_cell_is_absent(const char *cell)
{
    static const char *const words[] = {
        "", "-", "--", "n/a", "na", "#n/a", "nan", "null", "none", "err!", "not supported", "unknown error", NULL};
    /* nvidia-smi puts the driver's errors in brackets: [N/A], [GPU is lost]. */
    return !isdigit((unsigned char)*cell) && ((*cell == '[' && text_ends_with(cell, "]")) || is_among(cell, words));
}

static struct cell_value good(double value)
{
    return (struct cell_value){CELL_READ, value};
}

static struct cell_value bad(const char *problem)
{
    return (struct cell_value){CELL_BAD, NAN, problem};
}

static struct cell_value read_switch(const char *cell)
{
    double number;
    if (is_among(cell, (const char *const[]){"active", "true", "yes", NULL}))
        return good(1);
    if (is_among(cell, (const char *const[]){"not active", "false", "no", NULL}))
        return good(0);
    return parse_number(cell, &number) ? good(number > 0) : bad("is neither Active nor Not Active");
}

static struct cell_value read_mask(const char *cell)
{
    char *end;
    unsigned long long mask = strtoull(cell, &end, strncasecmp(cell, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*cell) && !*end ? good((double)(mask & 0xFFFFU)) : bad("is no mask of reasons");
}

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

static struct cell_value read_quantity(const char *cell, const struct log_column *column, char separator)
{
    char spelled[48], mark = '\0';
    double number;
    const char *rest = respell(cell, spelled, sizeof(spelled), &mark);
    if (!rest || !parse_number(spelled, &number))
        return bad("is no number");
    const struct log_unit *unit = *rest          ? log_unit_named(rest)
                                  : column->unit ? column->unit
                                                 : log_usual_unit(column->dimension);
    if (!unit || unit->dimension != column->dimension)
        return bad("has a unit that does not fit the column");
    double value = number * unit->scale + unit->offset, most = ranges[column->dimension].most;
    /* Where semicolons separate the cells, a point may separate thousands. */
    if ((mark == ',' || (mark == '.' && separator == ';')) && value * 1000 <= most)
        return (struct cell_value){CELL_AMBIGUOUS, NAN,
                                   "may have decimals or a thousands separator; save the log without such separators"};
    if (value < ranges[column->dimension].least || value > most)
        return bad("is outside what a GPU can show");
    return good(column->field == LOG_POWER_THROTTLED ? value / 100 : value);
}

struct cell_value log_read_value(const char *cell, const struct log_column *column, char separator)
{
    if (log_cell_is_absent(cell))
        return (struct cell_value){CELL_ABSENT, NAN};
    if (column->dimension == DIMENSION_SWITCH)
        return read_switch(cell);
    return column->dimension == DIMENSION_MASK ? read_mask(cell) : read_quantity(cell, column, separator);
}
