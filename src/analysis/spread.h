/* The mean, sample deviation and range of some values, taken one at a time. */
#pragma once

#include <stddef.h>

struct value_spread {
    size_t count;
    double mean, squares;
    double minimum, maximum;
};

struct value_spread value_spread_empty(void);
void value_spread_add(struct value_spread *spread, double value);
/* NAN with fewer than two values. */
double value_spread_deviation(const struct value_spread *spread);
