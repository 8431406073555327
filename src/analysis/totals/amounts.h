/* The structs of the table of many runs, and the figures that it takes from each summary. */
#pragma once

#include "model/summary.h"

#define FIELDS "analysis/totals/totals.def"
#include "model/declare.h"

/* No table or paragraph spells out a smaller cost. */
#define LEAST_COST 0.0001

#define AMOUNT_COUNT (sizeof(struct amounts) / sizeof(struct figure))

/* `index` is the place of a field in amounts_type(). */
static inline struct figure *amount_at(const struct amounts *amounts, size_t index)
{
    return value_address((struct value){&amounts_type()->fields[index], (void *)amounts});
}

/* The energy is the job's own share, since the metered figures of runs that shared a node would count twice. */
struct amounts amounts_of(const struct summary *summary);
struct amounts amounts_of_round(const struct summary *summary, const struct summary_round *round);
