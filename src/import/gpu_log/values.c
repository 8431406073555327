#include "import/gpu_log/values.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "import/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Generous, so that only a wrong column, a wrong unit or a driver's stand-in for "unknown" lies outside. */
static const struct {
    double least, most;
} ranges[] = {
    [DIMENSION_PERCENT] = {0, 100},       [DIMENSION_BYTES] = {0, 2048 * GIB}, [DIMENSION_POWER] = {0, 6000},
    [DIMENSION_TEMPERATURE] = {-60, 200}, [DIMENSION_FREQUENCY] = {0, 50e9},
};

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
    if (cell_is_one_of(cell, (const char *const[]){"active", "true", "yes", NULL}))
        return good(1);
    if (cell_is_one_of(cell, (const char *const[]){"not active", "false", "no", NULL}))
        return good(0);
    return parse_number(cell, &number) ? good(number > 0) : bad("is neither Active nor Not Active");
}

static struct cell_value read_mask(const char *cell)
{
    char *end;
    unsigned long long mask = strtoull(cell, &end, strncasecmp(cell, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*cell) && !*end ? good((double)(mask & 0xFFFFU)) : bad("is no mask of reasons");
}

/* Most cells have their column's unit, which then need not be looked up. */
static bool is_unit(const char *text, const struct log_unit *unit)
{
    const char *name = unit->name;
    for (; *name && (*text == *name || *text == *name - 'a' + 'A'); name++)
        text++;
    return !*name && !*text;
}

static struct cell_value read_quantity(const char *cell, const struct log_column *column, char separator)
{
    struct cell_number number = cell_read_number(cell, separator);
    if (isnan(number.value))
        return cell_is_absent(cell) ? (struct cell_value){CELL_ABSENT, NAN} : bad("is no number");
    const struct log_unit *unit = column->unit ? column->unit : log_usual_unit(column->dimension);
    if (*number.rest && !is_unit(number.rest, unit))
        unit = log_unit_named(number.rest);
    if (!unit || unit->dimension != column->dimension)
        return bad("has a unit that does not fit the column");
    double value = number.value * unit->scale + unit->offset, most = ranges[column->dimension].most;
    if (number.may_be_thousands && value * 1000 <= most)
        return (struct cell_value){CELL_AMBIGUOUS, NAN,
                                   "may have decimals or a thousands separator; save the log without such separators"};
    if (value < ranges[column->dimension].least || value > most)
        return bad("is outside what a GPU can show");
    return good(column->field == LOG_POWER_THROTTLED ? value / 100 : value);
}

struct cell_value log_read_value(const char *cell, const struct log_column *column, char separator)
{
    if (column->dimension != DIMENSION_SWITCH && column->dimension != DIMENSION_MASK)
        return read_quantity(cell, column, separator);
    if (cell_is_absent(cell))
        return (struct cell_value){CELL_ABSENT, NAN};
    return column->dimension == DIMENSION_MASK ? read_mask(cell) : read_switch(cell);
}
