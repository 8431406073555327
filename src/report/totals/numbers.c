#include "report/totals/numbers.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define FIGURE_DIGITS 3
#define RESULT_DIGITS 5
#define LONE_RESULT_DIGITS 7
#define RESULT_DEVIATION_DIGITS 2
#define MOST_DECIMALS 9
/* A deviation adds no more decimals than this to its mean. */
#define DEVIATION_DECIMALS 2
#define LEAST_PLAIN_RESULT 1e-4
#define LARGEST_PLAIN_RESULT 1e15
#define MOST_ABOVE_RUNS 10
#define MOST_BELOW_TOTAL 1000

/* The ending of an amount's name says what it is counted in. Only a cost has none. */
static const struct amount_unit {
    const char *ending;
    enum scale scale;
    double size;
} amount_units[] = {
    {"_seconds", SCALE_TIME, 1}, {"_hours", SCALE_TIME, HOUR_SECONDS}, {"_kwh", SCALE_ENERGY, JOULES_PER_KWH},
    {"_grams", SCALE_MASS, 1},   {"_bytes", SCALE_BYTES, 1},
};

static const struct amount_unit *unit_of(const struct field *amount)
{
    for (size_t i = 0; i < COUNT_OF(amount_units); i++)
        if (text_ends_with(amount->name, amount_units[i].ending))
            return &amount_units[i];
    return NULL;
}

/* Gives the decimals that show so many significant digits. */
static int decimals_for(double value, int digits)
{
    return value == 0 ? 0 : (int)fmin(fmax(digits - 1 - floor(log10(fabs(value))), 0), MOST_DECIMALS);
}

static bool is_exact_at(double value, int decimals)
{
    double scaled = value * pow(10, decimals);
    return fabs(scaled - round(scaled)) <= fabs(scaled) * 1e-12;
}

void number_style_see(struct number_style *style, double value)
{
    if (!isfinite(value))
        return;
    style->lowest = style->known ? fmin(style->lowest, value) : value;
    style->highest = style->known++ ? fmax(style->highest, value) : value;
    if (value != 0 && (style->smallest == 0 || fabs(value) < style->smallest))
        style->smallest = fabs(value);
    while (style->exact_decimals < MOST_DECIMALS && !is_exact_at(value, style->exact_decimals))
        style->exact_decimals++;
}

void number_style_see_total(struct number_style *style, double total)
{
    if (isfinite(total))
        style->toward_total = fmax(fmin(total, style->highest * MOST_ABOVE_RUNS), total / MOST_BELOW_TOTAL);
}

static void append_with_deviation(struct buffer *out, double value, double deviation, int decimals)
{
    decimals = (int)fmin(fmax(decimals, decimals_for(deviation, 1)), decimals + DEVIATION_DECIMALS);
    buffer_printf(out, "%.*f ± %.*f", decimals, value, decimals, deviation);
}

/* The decimals tell the column's values apart, but add no zeros to values that were typed with fewer. */
static void append_result(struct buffer *out, const struct number_style *style, double value, double deviation)
{
    double largest = fmax(fabs(style->lowest), fabs(style->highest)), range = style->highest - style->lowest;
    if (largest >= LARGEST_PLAIN_RESULT || (style->smallest > 0 && style->smallest < LEAST_PLAIN_RESULT)) {
        buffer_printf(out, "%.*e", FIGURE_DIGITS, value);
        if (isfinite(deviation))
            buffer_printf(out, " ± %.1e", deviation);
        return;
    }
    int wanted = (int)fmax(decimals_for(largest, range > 0 ? RESULT_DIGITS : LONE_RESULT_DIGITS),
                           fmax(decimals_for(range, FIGURE_DIGITS), decimals_for(style->smallest, FIGURE_DIGITS)));
    int decimals = (int)fmin(wanted, style->exact_decimals);
    if (!isfinite(deviation)) {
        buffer_printf(out, "%.*f", decimals, value);
        return;
    }
    if (deviation > 0)
        decimals = (int)fmax(fmin(decimals, decimals_for(deviation, RESULT_DEVIATION_DIGITS)),
                             decimals_for(value, FIGURE_DIGITS));
    append_with_deviation(out, value, deviation, decimals);
}

static void append_in_unit(struct buffer *out, double value, double deviation)
{
    if (isfinite(deviation))
        append_with_deviation(out, value, deviation, decimals_for(value, FIGURE_DIGITS));
    else
        buffer_add(out, format_number(value).text);
}

static void append_cost(struct buffer *out, double cost, double deviation, const char *currency)
{
    if (cost > 0 && cost < LEAST_COST)
        buffer_printf(out, "<%s", format_number(LEAST_COST).text);
    else
        append_in_unit(out, cost, deviation);
    if (currency && *currency)
        buffer_printf(out, " %s", currency);
}

/* Gives the value that the column's unit suits. */
static double largest_of(const struct number_style *style, const struct amount_unit *unit)
{
    /* Papers and allocations count in hours, so those start earlier here than in other tables. */
    bool is_in_hours = unit->scale == SCALE_TIME && style->highest * unit->size >= HOUR_SECONDS;
    return fmax(fmax(style->highest, style->toward_total) * unit->size, is_in_hours ? DAY_SECONDS : 0);
}

static void append_scaled(struct buffer *out, enum scale scale, double value, double deviation, double largest)
{
    struct scale_unit unit = scale_unit_for(scale, largest);
    bool is_too_small_for_a_deviation = decimals_for(value / unit.size, FIGURE_DIGITS) > MOST_DECIMALS - FIGURE_DIGITS;
    if (value <= largest && (!isfinite(deviation) || is_too_small_for_a_deviation)) {
        buffer_add(out, format_beside(scale, value, largest).text);
        return;
    }
    append_in_unit(out, value / unit.size, deviation / unit.size);
    buffer_printf(out, " %s", unit.name);
}

void number_append(struct buffer *out, const struct number_style *style, double value, double deviation,
                   const char *currency)
{
    const struct amount_unit *unit = style->amount ? unit_of(style->amount) : NULL;
    if (unit)
        append_scaled(out, unit->scale, value * unit->size, deviation * unit->size, largest_of(style, unit));
    else if (style->amount)
        append_cost(out, value, deviation, currency);
    else
        append_result(out, style, value, deviation);
}
