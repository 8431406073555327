#include "import/gpu_log/values.h"

#include "base/units.h"
#include "import/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/*
 * The ranges are generous, so that only a wrong column, a wrong unit or a driver's stand-in for "unknown" lies outside.
 */
static const struct {
    double least, most;
} ranges[] = {
    [DIMENSION_PERCENT] = {0, 100},       [DIMENSION_BYTES] = {0, 2048 * GIB}, [DIMENSION_POWER] = {0, 6000},
    [DIMENSION_TEMPERATURE] = {-60, 200}, [DIMENSION_FREQUENCY] = {0, 50e9},   [DIMENSION_AMOUNT] = {0, 1e15},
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

static struct log_scale scale_with(const struct log_column *column, const struct log_unit *unit)
{
    /* dmon gives the share of the time at the power limit in percent. */
    double share = column->field == LOG_POWER_THROTTLED ? 0.01 : 1;
    return (struct log_scale){unit->name, unit->scale * share, unit->offset, ranges[column->dimension].least,
                              ranges[column->dimension].most * share};
}

struct log_scale log_scale_of(const struct log_column *column)
{
    return scale_with(column, column->unit ? column->unit : log_usual_unit(column->dimension));
}

static struct cell_value read_quantity(const char *cell, const struct log_column *column, char separator)
{
    struct cell_number number = cell_read_number(cell, separator);
    if (isnan(number.value))
        return cell_is_absent(cell) ? (struct cell_value){CELL_ABSENT, NAN} : bad("is no number");
    struct log_scale scale = log_scale_of(column);
    const char *after_unit = *number.rest ? log_after_unit(number.rest, scale.unit) : "";
    if (!after_unit || *after_unit) {
        const struct log_unit *unit = log_unit_named(number.rest);
        if (!unit || unit->dimension != column->dimension)
            return bad("has a unit that does not fit the column");
        scale = scale_with(column, unit);
    }
    double value = number.value * scale.factor + scale.offset;
    if (number.may_be_thousands && value * 1000 <= scale.most)
        return (struct cell_value){CELL_AMBIGUOUS, NAN,
                                   "may have decimals or a thousands separator; save the log without such separators"};
    return value < scale.least || value > scale.most ? bad("is outside what a GPU can show") : good(value);
}

struct cell_value log_read_value(const char *cell, const struct log_column *column, char separator)
{
    if (column->dimension != DIMENSION_SWITCH && column->dimension != DIMENSION_MASK)
        return read_quantity(cell, column, separator);
    if (cell_is_absent(cell))
        return (struct cell_value){CELL_ABSENT, NAN};
    return column->dimension == DIMENSION_MASK ? read_mask(cell) : read_switch(cell);
}
