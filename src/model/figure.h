/* A number together with how far it can be trusted. Unknown is not zero: its value is NAN. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* The best comes first. */
enum quality {
    QUALITY_MEASURED,
    QUALITY_ESTIMATED,
    QUALITY_PARTIAL,
    QUALITY_SUSPECT,
    QUALITY_UNAVAILABLE,
};

struct figure {
    double value;
    enum quality quality;
    bool empty;      /* It is the start of a sum, to which nothing has been added. */
    bool is_unset;   /* Nothing was stored in this field, so a summary gives no reason for it. */
    const char *why; /* Read it with figure_reason. The text lasts as long as the process, so figures copy freely. */
};

/* A caveat is the quality of a value that is no figure. A zeroed one says "measured". */
struct caveat {
    enum quality quality;
    const char *reason;
};

struct caveat caveat_new(enum quality quality, const char *reason);

/* Gives "" for a measured figure. */
static inline const char *figure_reason(struct figure figure)
{
    return figure.why ? figure.why : "";
}

/* Gives what a FIGURE holds until something is stored in it. */
struct figure figure_unset(void);
/* Gives the start of a sum or a maximum. */
struct figure figure_none(const char *reason_if_it_stays_empty);
struct figure figure_measured(double value);
struct figure figure_unavailable(const char *format, ...) PRINTF_LIKE(1);
/* Gives `value` if it is known, or else a figure that is unavailable for that reason. */
struct figure figure_or(double value, const char *reason);
bool figure_known(struct figure figure);

/* Lowers the quality, unless it is already as low. */
struct figure figure_label(struct figure figure, enum quality quality, const char *format, ...) PRINTF_LIKE(3);
/* Lowers the quality to that of `other`. */
struct figure figure_no_better_than(struct figure figure, struct figure other);
/* Gives a value that was worked out from `source`, with the quality of `source`. */
struct figure figure_derive(struct figure source, double value);
/* With one part unknown, these give the other, labelled partial. */
struct figure figure_add(struct figure a, struct figure b);
struct figure figure_larger(struct figure a, struct figure b);

const char *quality_name(enum quality quality);
/* Returns what a table puts before a figure. */
const char *quality_mark(enum quality quality);
