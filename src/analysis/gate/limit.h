/* A limit on a figure, as it follows --fail-above or --fail-below. */
#pragma once

#include "analysis/compare/figures.h"
#include "base/units.h"

struct limit {
    enum check_direction direction;
    char *key;          /* It is as typed, but a path is replaced by its figure's key. */
    const char *amount; /* It borrows what was typed after the "=". */
    const struct compared_figure *figure;
    char *mark;            /* It is the name of the region, count or result, and otherwise NULL. */
    double percent, value; /* One of these is NAN. */
};

/* The error does not name the flag. Call limit_free() after a failure too. */
int limit_parse(struct limit *limit, enum check_direction direction, const char *typed, struct error *err);
void limit_free(struct limit *limit);
/* Writes a value of the limit's figure with its unit. */
struct quantity limit_quantity(const struct limit *limit, double value);

/* Gives 1 if the limit is on a rise, and -1 if it is on a fall. */
static inline double limit_sign(const struct limit *limit)
{
    return limit->direction == DIRECTION_ABOVE ? 1 : -1;
}
