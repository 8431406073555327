#include "base/units.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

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

struct quantity format_number(double value)
{
    if (!isfinite(value))
        return unknown;
    int decimals = 0;
    while (value != 0 && fabs(value) * pow(10, decimals) < 99.95 && decimals < 9)
        decimals++;
    struct quantity out = quantity("%.*f", decimals, value);
    if (decimals) {
        size_t length = strlen(out.text);
        while (out.text[length - 1] == '0')
            length--;
        out.text[length - (out.text[length - 1] == '.')] = '\0';
    }
    return out;
}

static struct quantity with_unit(double value, const char *unit)
{
    return isfinite(value) ? quantity("%s %s", format_number(value).text, unit) : unknown;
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
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return with_unit(unit ? bytes : round(bytes), units[unit]);
}

struct quantity format_duration(double seconds)
{
    if (!(fabs(seconds) < 1e15))
        return unknown;
    if (seconds != 0 && fabs(seconds) < 0.9995)
        return with_unit(seconds * 1000, "ms");
    if (seconds < 59.95)
        return with_unit(seconds, "s");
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
    if (joules != 0 && fabs(joules) < 0.9995)
        return fabs(joules) < 0.9995e-3 ? with_unit(joules * 1e6, "µJ") : with_unit(joules * 1e3, "mJ");
    if (fabs(joules) < 3600)
        return with_unit(joules, "J");
    return fabs(joules) < JOULES_PER_KWH ? with_unit(joules / 3600, "Wh") : with_unit(joules / JOULES_PER_KWH, "kWh");
}

struct quantity format_watt_hours(double joules)
{
    return with_unit(joules / 3600, "Wh");
}

struct quantity format_power(double watts)
{
    return fabs(watts) < 1000 ? with_unit(watts, "W") : with_unit(watts / 1000, "kW");
}

struct quantity format_mass(double grams)
{
    if (grams != 0 && fabs(grams) < 1)
        return with_unit(grams * 1000, "mg");
    return fabs(grams) < 1000 ? with_unit(grams, "g") : with_unit(grams / 1000, "kg");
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
