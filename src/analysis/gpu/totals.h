/* One figure over all the GPUs of a summary. */
#pragma once

#include "model/summary.h"

#include <jansson.h>

/* These cover the GPUs that have the figure. If some do not, each of the three figures is partial. */
struct gpu_totals {
    struct figure sum, mean, largest;
    double least;
    size_t known;
    size_t largest_index; /* It is a place in the summary's GPUs. */
};

/* `field` is one of a GPU's figures: FIELD_OF(summary_gpu, joules). */
struct gpu_totals gpu_totals_of(const struct summary *summary, const struct field *field);
/* Does the same, but of a card that others use too it takes `own_field`, the job's part. */
struct gpu_totals gpu_own_totals_of(const struct summary *summary, const struct field *field,
                                    const struct field *own_field);
size_t gpus_unused_by_job(const struct summary *summary);

#define GPU_TOTALS(summary, member) gpu_totals_of(summary, FIELD_OF(summary_gpu, member))
#define GPU_OWN_TOTALS(summary, member) \
    gpu_own_totals_of(summary, FIELD_OF(summary_gpu, member), FIELD_OF(summary_gpu, job_##member))

/* OLD */
struct gpu_totals old_gpu_totals_of(const json_t *summary, const char *key);
/* The same, with the job's own part, "job_KEY", of each card that others use too. */
struct gpu_totals old_gpu_own_totals_of(const json_t *summary, const char *key);
size_t old_gpus_unused_by_job(const json_t *summary);
