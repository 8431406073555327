#include "analysis/spread.h"

#include <math.h>

struct value_spread value_spread_empty(void)
{
    return (struct value_spread){.minimum = NAN, .maximum = NAN};
}

/* Welford's method. */
void value_spread_add(struct value_spread *spread, double value)
{
    double distance = value - spread->mean;
    spread->mean += distance / (double)++spread->count;
    spread->squares += distance * (value - spread->mean);
    spread->minimum = fmin(spread->minimum, value);
    spread->maximum = fmax(spread->maximum, value);
}

double value_spread_deviation(const struct value_spread *spread)
{
    return spread->count > 1 ? sqrt(spread->squares / (double)(spread->count - 1)) : NAN;
}
