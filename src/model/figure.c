#include "model/figure.h"

#include "base/text.h"
#include "base/text_index.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>

#define NOT_RECORDED "it was not recorded"
#define LONGEST_REASON 320

/* A large run has millions of figures but few distinct reasons, so each reason is kept once. */
static const char *keep_reason(const char *reason)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct text_index reasons;
    pthread_mutex_lock(&lock);
    const char *kept = text_index_intern(&reasons, reason);
    pthread_mutex_unlock(&lock);
    return kept;
}

static const char *format_reason(const char *format, va_list args)
{
    char reason[LONGEST_REASON];
    text_vformat(reason, sizeof(reason), format, args);
    return keep_reason(reason);
}

struct caveat caveat_new(enum quality quality, const char *reason)
{
    char cut[LONGEST_REASON];
    text_copy(cut, sizeof(cut), reason);
    return (struct caveat){quality, keep_reason(cut)};
}

struct figure figure_unset(void)
{
    return (struct figure){NAN, QUALITY_UNAVAILABLE, .is_unset = true, .why = NOT_RECORDED};
}

struct figure figure_none(const char *reason_if_it_stays_empty)
{
    struct figure figure = figure_unavailable("%s", reason_if_it_stays_empty);
    figure.empty = true;
    return figure;
}

struct figure figure_measured(double value)
{
    return isfinite(value) ? (struct figure){.value = value}
                           : (struct figure){NAN, QUALITY_UNAVAILABLE, .why = NOT_RECORDED};
}

struct figure figure_unavailable(const char *format, ...)
{
    struct figure figure = {.value = NAN, .quality = QUALITY_UNAVAILABLE};
    va_list args;
    va_start(args, format);
    figure.why = format_reason(format, args);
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
    figure.why = format_reason(format, args);
    va_end(args);
    return figure;
}

struct figure figure_no_better_than(struct figure figure, struct figure other)
{
    if (other.quality > figure.quality) {
        figure.quality = other.quality;
        figure.why = other.why;
    }
    return figure;
}

struct figure figure_derive(struct figure source, double value)
{
    source.is_unset = false;
    if (!figure_known(source))
        return source;
    return figure_no_better_than(figure_or(value, "what it is worked out from is unknown"), source);
}

static struct figure combine(struct figure a, struct figure b, double value)
{
    if (a.empty || b.empty)
        return b.empty ? a : b;
    if (!figure_known(a) && !figure_known(b))
        return a;
    if (!figure_known(a))
        return figure_label(b, QUALITY_PARTIAL, "%s", figure_reason(a));
    if (!figure_known(b))
        return figure_label(a, QUALITY_PARTIAL, "%s", figure_reason(b));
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
