/* One figure over all the GPUs of a summary. */
#pragma once

#include "model/figure.h"

#include <jansson.h>

/* Of the GPUs that have it. If some do not, each of the three figures is partial. */
struct gpu_totals {
    struct figure sum, mean, largest;
    double least;
    size_t known;
    size_t largest_index; /* In "gpus". */
};

/* `key` is a field of their entries. */
struct gpu_totals gpu_totals_of(const json_t *summary, const char *key);
/* The same, with the job's own part, "job_KEY", of each card that others use too. */
struct gpu_totals gpu_own_totals_of(const json_t *summary, const char *key);
size_t gpus_unused_by_job(const json_t *summary);
