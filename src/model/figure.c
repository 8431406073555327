#include "model/figure.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>

struct figure figure_none(const char *reason_if_it_stays_empty)
{
    struct figure figure = figure_unavailable("%s", reason_if_it_stays_empty);
    figure.empty = true;
    return figure;
}

struct figure figure_measured(double value)
{
    return figure_or(value, "it was not recorded");
}

struct figure figure_unavailable(const char *format, ...)
{
    struct figure figure = {.value = NAN, .quality = QUALITY_UNAVAILABLE};
    va_list args;
    va_start(args, format);
    text_vformat(figure.reason, sizeof(figure.reason), format, args);
    va_end(args);
    return figure;
}

struct figure figure_or(double value, const char *reason)
{
    return isfinite(value) ? (struct figure){.value = value} : figure_unavailable("%s", reason);
}

bool figure_known(struct figure figure)
{
    return isfinite(figure.value);
}

struct figure figure_label(struct figure figure, enum quality quality, const char *format, ...)
{
    if (quality <= figure.quality)
        return figure;
    figure.quality = quality;
    va_list args;
    va_start(args, format);
    text_vformat(figure.reason, sizeof(figure.reason), format, args);
    va_end(args);
    return figure;
}

struct figure figure_derive(struct figure source, double value)
{
    if (!figure_known(source))
        return source;
    return figure_label(figure_or(value, "what it is worked out from is unknown"), source.quality, "%s", source.reason);
}

static struct figure combine(struct figure a, struct figure b, double value)
{
    if (a.empty || b.empty)
        return b.empty ? a : b;
    if (!figure_known(a) && !figure_known(b))
        return a;
    if (!figure_known(a))
        return figure_label(b, QUALITY_PARTIAL, "%s", a.reason);
    if (!figure_known(b))
        return figure_label(a, QUALITY_PARTIAL, "%s", b.reason);
    return figure_derive(b.quality > a.quality ? b : a, value);
}

struct figure figure_add(struct figure a, struct figure b)
{
    return combine(a, b, a.value + b.value);
}

struct figure figure_larger(struct figure a, struct figure b)
{
    return combine(a, b, fmax(a.value, b.value));
}

const char *quality_name(enum quality quality)
{
    static const char *const names[] = {"measured", "estimated", "partial", "suspect", "unavailable"};
    return names[quality];
}

const char *quality_mark(enum quality quality)
{
    static const char *const marks[] = {"", "~", ">", "?", ""};
    return marks[quality];
}
