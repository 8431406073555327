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
/* Gives NAN with fewer than two values. */
double value_spread_deviation(const struct value_spread *spread);
/* Leaves out each NAN, and takes the lower middle one of an even count. Gives NAN if none is left. */
double values_median(const double *values, size_t count);
