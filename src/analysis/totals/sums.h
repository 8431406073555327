/* Sums the amounts of runs, and keeps count of how far each can be trusted. */
#pragma once

#include "analysis/totals/amounts.h"

struct amount_sum {
    double value;
    size_t runs_by_quality[QUALITY_UNAVAILABLE + 1];
    const char *first_reasons[QUALITY_UNAVAILABLE + 1];
};

/* It is empty when zeroed. */
struct sums {
    size_t runs, rounds;
    struct amount_sum of[AMOUNT_COUNT];
    const char *why_incomplete; /* It says why a run is missing, and is NULL if none is. */
    ARRAY(struct totals_cost) costs;
};

void sums_add(struct sums *sums, const struct totals_run *run);
/* Counts a run of which nothing is known. */
void sums_add_unknown(struct sums *sums, const char *reason);
/* Fills a `sum` that has only been initialized. */
void sums_finish(const struct sums *sums, struct totals_sum *sum);
void sums_free(struct sums *sums);
