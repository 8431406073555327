#include "analysis/spread.h"

#include "base/memory.h"
#include "base/sort.h"

#include <math.h>

struct value_spread value_spread_empty(void)
{
    return (struct value_spread){.minimum = NAN, .maximum = NAN};
}

/* This is Welford's method, which loses no precision to large values. */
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

double values_median(const double *values, size_t count)
{
    double *sorted = xcalloc(count, sizeof(*sorted));
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sorted[known++] = values[i];
    qsort(sorted, known, sizeof(*sorted), doubles_ascending);
    double median = known ? sorted[(known - 1) / 2] : NAN;
    free(sorted);
    return median;
}
