#include "base/units.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define MOST_DECIMALS 9
/* A small value beside a large one keeps about the resolution of the next smaller unit. */
#define DECIMALS_BESIDE 3
#define MAX_STEPS 6

struct step {
    const char *name; /* NULL ends a scale. */
    double size;
    double least; /* The unit serves values from this one on. */
    bool is_whole;
};

static const struct step scales[][MAX_STEPS + 1] = {
    [SCALE_BYTES] = {{"B", 1, .is_whole = true},
                     {"KiB", KIB, 1023.5},
                     {"MiB", MIB, 1023.5 * KIB},
                     {"GiB", GIB, 1023.5 * MIB},
                     {"TiB", KIB * GIB, 1023.5 * GIB},
                     {"PiB", MIB * GIB, 1023.5 * KIB * GIB}},
    [SCALE_TIME] = {{"ms", 1e-3}, {"s", 1, 0.9995}, {"min", 60, 599.5}, {"h", HOUR_SECONDS, 179.5 * 60}},
    [SCALE_ENERGY] = {{"µJ", 1e-6},
                      {"mJ", 1e-3, 0.9995e-3},
                      {"J", 1, 0.9995},
                      {"Wh", 3600, 3600},
                      {"kWh", JOULES_PER_KWH, JOULES_PER_KWH}},
    [SCALE_POWER] = {{"W", 1}, {"kW", 1000, 1000}},
    [SCALE_MASS] = {{"mg", 1e-3}, {"g", 1, 1}, {"kg", 1000, 1000}},
};

static const struct quantity unknown = {"unknown"};

static struct quantity quantity(const char *format, ...) PRINTF_LIKE(1);
static struct quantity quantity(const char *format, ...)
{
    struct quantity out;
    va_list args;
    va_start(args, format);
    vsnprintf(out.text, sizeof(out.text), format, args);
    va_end(args);
    return out;
}

/* Gives the decimals that make about three significant digits. */
static int decimals_for(double value)
{
    int decimals = 0;
    while (value != 0 && fabs(value) * pow(10, decimals) < 99.95 && decimals < MOST_DECIMALS)
        decimals++;
    return decimals;
}

static struct quantity without_last_zeros(double value, int decimals)
{
    struct quantity out = quantity("%.*f", decimals, value);
    if (decimals) {
        size_t length = strlen(out.text);
        while (out.text[length - 1] == '0')
            length--;
        out.text[length - (out.text[length - 1] == '.')] = '\0';
    }
    return out;
}

struct quantity format_number(double value)
{
    return isfinite(value) ? without_last_zeros(value, decimals_for(value)) : unknown;
}

static const struct step *step_for(enum scale scale, double largest)
{
    const struct step *step = scales[scale];
    while (step[1].name && (largest ? largest >= step[1].least : step->size != 1))
        step++;
    return step;
}

struct scale_unit scale_unit_for(enum scale scale, double largest)
{
    const struct step *step = step_for(scale, largest);
    return (struct scale_unit){step->name, step->size};
}

struct quantity format_beside(enum scale scale, double value, double largest)
{
    if (!isfinite(value))
        return unknown;
    largest = fmax(fabs(value), isfinite(largest) ? fabs(largest) : 0);
    const struct step *step = step_for(scale, largest);
    value /= step->size;
    int most = step->is_whole ? 0 : (int)fmax(DECIMALS_BESIDE, decimals_for(largest / step->size));
    double resolution = pow(10, -most);
    if (value != 0 && fabs(value) <= resolution / 2)
        return quantity("%s%.*f %s", value > 0 ? "<" : ">-", most, resolution, step->name);
    return quantity("%s %s", without_last_zeros(value + 0.0, (int)fmin(most, decimals_for(value))).text, step->name);
}

struct quantity format_result_beside(double value, double other)
{
    if (!isfinite(value))
        return unknown;
    if (value == floor(value) && fabs(value) < 1e15)
        return quantity("%.0f", value + 0.0);
    /* Seven digits hide the error of a score that was worked out in single precision. */
    int digits = 7;
    while (value != other && text_equal(quantity("%.*g", digits, value).text, quantity("%.*g", digits, other).text))
        digits++;
    return quantity("%.*g", digits, value);
}

struct quantity format_result(double value)
{
    return format_result_beside(value, NAN);
}

struct quantity format_whole(double value, const char *unit, const char *fallback)
{
    struct quantity words;
    if (isnan(value))
        snprintf(words.text, sizeof(words.text), "%s", fallback);
    else
        snprintf(words.text, sizeof(words.text), "%.0f%s", value, unit);
    return words;
}

struct quantity format_percent(double percent)
{
    if (!isfinite(percent))
        return unknown;
    return percent > 0 && percent < 0.5 ? quantity("<1%%") : quantity("%.0f%%", percent);
}

struct quantity format_cores(double cores)
{
    return cores > 0 && cores < 0.005 ? quantity("<0.01") : format_number(round(cores * 100) / 100);
}

struct quantity format_bytes(double bytes)
{
    return format_beside(SCALE_BYTES, bytes, 0);
}

struct quantity format_duration(double seconds)
{
    if (!(fabs(seconds) < 1e15))
        return unknown;
    if (seconds < 59.95)
        return format_beside(SCALE_TIME, seconds, 0);
    long long whole = llround(seconds);
    if (whole < 3600)
        return quantity("%lldm %02llds", whole / 60, whole % 60);
    long long minutes = (whole + 30) / 60;
    if (minutes < 48LL * 60)
        return quantity("%lldh %02lldm", minutes / 60, minutes % 60);
    long long hours = (minutes + 30) / 60;
    return quantity("%lldd %lldh", hours / 24, hours % 24);
}

struct quantity format_energy(double joules)
{
    return format_beside(SCALE_ENERGY, joules, 0);
}

struct quantity format_power(double watts)
{
    return format_beside(SCALE_POWER, watts, 0);
}

struct quantity format_mass(double grams)
{
    return format_beside(SCALE_MASS, grams, 0);
}

/* strtod alone would also take "nan", "inf" and hexadecimal. */
static bool read_decimal(const char **cursor, double *value)
{
    char *end = NULL;
    *value = strtod(*cursor, &end);
    size_t length = (size_t)(end - *cursor);
    bool decimal = length > 0 && strspn(*cursor, "0123456789+-.eE") >= length && isfinite(*value);
    *cursor = end;
    return decimal;
}

bool parse_number(const char *text, double *value)
{
    return read_decimal(&text, value) && *text == '\0';
}

bool parse_any_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end > text && end[strspn(end, " \t\r\n")] == '\0';
}

bool parse_number_with_suffix(const char *text, const char *suffix, double *value)
{
    return read_decimal(&text, value) && text_equal(text + strspn(text, " "), suffix);
}

static bool parse_in_steps(const char *text, const struct step *step, double *value)
{
    while (step->name && !parse_number_with_suffix(text, step->name, value))
        step++;
    if (step->name)
        *value *= step->size;
    return step->name && isfinite(*value);
}

bool parse_energy(const char *text, double *joules)
{
    static const struct step never_written[] = {{"kJ", 1e3}, {"MJ", 1e6}, {"MWh", 1e3 * JOULES_PER_KWH}, {NULL}};
    return parse_in_steps(text, scales[SCALE_ENERGY], joules) || parse_in_steps(text, never_written, joules);
}

bool parse_mass(const char *text, double *grams)
{
    return parse_in_steps(text, scales[SCALE_MASS], grams);
}

bool parse_duration(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"min", 60}, {"sec", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};

    if (parse_number(text, seconds))
        return true;
    *seconds = 0;
    do {
        double amount;
        if (!read_decimal(&text, &amount))
            return false;
        text += strspn(text, " ");
        size_t unit = 0;
        while (unit < COUNT_OF(units) && !text_starts_with(text, units[unit].name))
            unit++;
        if (unit == COUNT_OF(units))
            return false;
        *seconds += amount * units[unit].seconds;
        text += strlen(units[unit].name);
        text += strspn(text, " ");
    } while (*text);
    return true;
}

bool parse_bytes(const char *text, double *bytes)
{
    static const char prefixes[] = "KMGTP";
    if (!read_decimal(&text, bytes) || *bytes < 0)
        return false;
    text += strspn(text, " ");
    if (!*text || strcasecmp(text, "B") == 0)
        return *text || *bytes == 0;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*text++));
    bool is_decimal = strcasecmp(text, "B") == 0;
    if (!prefix || !(is_decimal || !*text || strcasecmp(text, "i") == 0 || strcasecmp(text, "iB") == 0))
        return false;
    *bytes = round(*bytes * pow(is_decimal ? 1000 : KIB, (double)(prefix - prefixes + 1)));
    return isfinite(*bytes);
}

double round_for_storage(double value)
{
    if (!isfinite(value))
        return NAN;
    if (value == floor(value))
        return value + 0.0; /* The sum turns -0 into 0. */
    double scale = 1e6;
    while (fabs(value) * scale < 1e5 && scale < 1e15)
        scale *= 10;
    return round(value * scale) / scale + 0.0;
}
