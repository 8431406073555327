/* The numbers of a column, written alike: in one unit, or to the same decimals. */
#pragma once

#include "analysis/totals/amounts.h"
#include "base/buffer.h"

/* Start with only `amount` set, and show it the value of every run. */
struct number_style {
    const struct field *amount;       /* It is NULL for a result. */
    double lowest, highest, smallest; /* The last is the least magnitude above zero, or 0. */
    double toward_total;
    size_t known;
    int exact_decimals;
};

void number_style_see(struct number_style *style, double value);
/* The unit then lies between what suits the runs and what suits their total, so that both stay readable. */
void number_style_see_total(struct number_style *style, double total);
/* Appends "4.19 s", or "4.19 ± 0.05 s" where `deviation` is known. `currency` may be NULL. */
void number_append(struct buffer *out, const struct number_style *style, double value, double deviation,
                   const char *currency);
