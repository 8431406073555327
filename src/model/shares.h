/* The job's share of a meter, for a whole run and for its regions alike. */
#pragma once

#include "model/metric.h"

#include <math.h>

/* The job is counted against at least one busy CPU, so that a sleeping job does not get an idle machine's power. */
static inline double share_of_cpus(double job_cores, double busy_cores)
{
    return job_cores / fmax(fmax(busy_cores, job_cores), 1);
}

/* An idle display server or MPS server holds less of a GPU's memory, and an idle CUDA program more. */
#define GPU_PROGRAM_BYTES (512.0 * 1024 * 1024)

/* A GPU is split by these readings. */
enum gpu_claim {
    CLAIM_OWN_PROCESSES,
    CLAIM_OTHER_PROCESSES,
    CLAIM_UNKNOWN_PROCESSES,
    CLAIM_OWN_WORK,
    CLAIM_OTHER_WORK,
    CLAIM_OWN_BYTES,
    CLAIM_OTHER_BYTES,
    CLAIM_ALL_BYTES,
    CLAIM_COUNT,
};

extern const enum metric_id gpu_claim_metrics[CLAIM_COUNT];

/* Splits a GPU by the work done. While nobody works, or where the driver does not say who does, it splits it evenly
 * among the processes that hold enough memory. Processes of unknown owner count as the job's unless `job_is_seen`. A
 * claim may be NAN. */
double share_of_gpu(const double claims[CLAIM_COUNT], bool job_is_seen);
