/* Means with their deviations: of the rounds of a run, and of the results of a group. */
#pragma once

#include "analysis/spread.h"
#include "analysis/totals/amounts.h"

/* It is empty when zeroed. */
struct mean {
    struct value_spread spread;
    struct figure worst; /* It carries the lowest quality among the values. */
};

/* Passes over a value that is unknown. */
void mean_add(struct mean *mean, struct figure value);
struct figure mean_value(const struct mean *mean);
/* Gives NAN with fewer than two values. */
double mean_deviation(const struct mean *mean);

/* These describe the rounds that succeeded. */
struct round_means {
    int count;
    struct amounts mean;
    double deviations[AMOUNT_COUNT];
};

/* Returns NULL for a run without rounds. The caller frees it. */
struct round_means *round_means_of(const struct summary *summary);
/* Gives `run` the summary's results, each with its deviation over the rounds. */
void means_add_results(struct totals_run *run, const struct summary *summary);
