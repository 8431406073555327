/* The figures that a comparison shows, and how each is taken from a summary. */
#pragma once

#include "model/figure.h"

#include <jansson.h>

enum compared_unit {
    COMPARED_SECONDS,
    COMPARED_NUMBER,
    COMPARED_PERCENT,
    COMPARED_BYTES,
    COMPARED_JOULES,
    COMPARED_GRAMS,
};

enum compared_kind {
    COMPARED_TOTAL, /* The summary has its sum over the rounds. */
    COMPARED_LEVEL,
    COMPARED_MEAN_OF_GPUS,
    COMPARED_LARGEST_OF_GPUS,
};

struct compared_figure {
    const char *key;
    const char *label;
    const char *pointer; /* In the summary, or in each of its GPUs. */
    enum compared_unit unit;
    enum compared_kind kind;
    const char *factors[7]; /* The settings that scale it. Ends with NULL. */
};

/* Ends with a NULL key. */
extern const struct compared_figure compared_figures[];

/* The same for each region and count. Their `key` is the list, and `pointer` the field. */
extern const struct compared_figure compared_marks[];

/* By its key, or its place in the summary: "job.cpu_seconds". NULL if there is none. */
const struct compared_figure *compared_figure_find(const char *name);

struct compared_value {
    struct figure figure; /* With rounds, that of a mean round. */
    size_t rounds;        /* How many of them have it. The rest needs two. */
    double minimum, maximum, deviation;
};

struct compared_value compared_value_of(const struct compared_figure *figure, const json_t *summary);
/* Why the two values do not say the same thing, or NULL. The caller frees it. */
char *compared_mismatch(const struct compared_figure *figure, const json_t *baseline, const json_t *candidate);
