/*
 * The utilization of a card's engines. The driver's figure covers only the last fifth of a second or so. Read once a
 * second, it would miss most steps of a job with a regular beat, so it is also read between samples.
 */
#include "sensors/nvidia/gpu.h"

#include <math.h>

typedef int engine_function(nvml_device, uint32_t *, uint32_t *);

void utilization_read(const struct gpu_query *query)
{
    struct utilization_sums *sums = &query->gpu->utilization_sums;
    struct nvml_utilization utilization;
    if (QUERY(query, utilization, &utilization) && utilization.gpu <= 100 && utilization.memory <= 100)
        *sums = (struct utilization_sums){sums->kernels + utilization.gpu, sums->memory + utilization.memory,
                                          sums->count + 1};
}

static double read_engine(const struct gpu_query *query, engine_function *function)
{
    uint32_t percent, period;
    bool is_read = function && !query->gpu->lost && !query->gpu->is_sliced &&
                   query_succeeded(query, function(query->gpu->device, &percent, &period));
    return is_read && percent <= 100 ? (double)percent : NAN;
}

double utilization_publish(const struct gpu_query *query)
{
    utilization_read(query);
    struct utilization_sums sums = query->gpu->utilization_sums;
    query->gpu->utilization_sums = (struct utilization_sums){0};
    double kernels = sums.count > 0 ? sums.kernels / sums.count : NAN;
    double encoder = read_engine(query, query->nvml->encoder);
    double decoder = fmax(read_engine(query, query->nvml->decoder), read_engine(query, query->nvml->jpeg_decoder));
    query_publish(query, METRIC_GPU_UTILIZATION, kernels);
    query_publish(query, METRIC_GPU_MEMORY_ACTIVITY, sums.count > 0 ? sums.memory / sums.count : NAN);
    query_publish(query, METRIC_GPU_ENCODER, encoder);
    query_publish(query, METRIC_GPU_DECODER, decoder);
    return isnan(kernels) ? NAN : fmax(kernels, fmax(encoder, decoder));
}
