/* The figures of a run in a ledger, and their sums over runs. */
#pragma once

#include "model/summary.h"

enum amount {
    AMOUNT_WALL_SECONDS,
    AMOUNT_CPU_HOURS,
    AMOUNT_GPU_HOURS,
    AMOUNT_ENERGY_KWH,
    AMOUNT_FACILITY_KWH,
    AMOUNT_CO2_GRAMS,
    AMOUNT_COST,
    AMOUNT_GPU_KWH,
    AMOUNT_COUNT,
};

extern const char *const amount_keys[AMOUNT_COUNT];

struct amounts {
    struct figure of[AMOUNT_COUNT];
};

/* A zeroed one is empty. */
struct sums {
    size_t runs;
    double of[AMOUNT_COUNT];
    size_t with_quality[AMOUNT_COUNT][QUALITY_UNAVAILABLE + 1];
    /* Why the first run with each quality has it. */
    char *reasons[AMOUNT_COUNT][QUALITY_UNAVAILABLE + 1];
    const char *why_incomplete; /* Why a run is missing, or NULL. */
    json_t *costs;              /* By currency, which is "" where none is named. */
};

/* The job's own share of the energy, since metered figures of runs that shared a node would count twice. */
struct amounts amounts_of(const json_t *summary);
/* `currency` is "" where none is named. */
void sums_add(struct sums *sums, const struct amounts *amounts, const char *currency);
/* Counts a run of which nothing is known. */
void sums_add_unknown(struct sums *sums, const char *reason);
void sums_put(struct section section, const struct sums *sums);
void sums_free(struct sums *sums);
