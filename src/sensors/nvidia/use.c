/*
 * The utilization of a card's engines. The driver's figure covers only the last fifth of a second or so. Read once a
 * second, it would miss most steps of a job with a regular beat, so it is also read between samples.
 */
#include "sensors/nvidia/gpu.h"

#include <math.h>

typedef int engine_function(nvml_device, uint32_t *, uint32_t *);

void use_read(const struct visit *visit)
{
    struct use_sums *sums = &visit->gpu->use_sums;
    struct nvml_utilization utilization;
    if (ASK(visit, utilization, &utilization) && utilization.gpu <= 100 && utilization.memory <= 100)
        *sums = (struct use_sums){sums->kernels + utilization.gpu, sums->memory + utilization.memory, sums->count + 1};
}

static double read_engine(const struct visit *visit, engine_function *function)
{
    uint32_t percent, period;
    bool is_read = function && !visit->gpu->lost && !visit->gpu->is_sliced &&
                   visit_succeeded(visit, function(visit->gpu->device, &percent, &period));
    return is_read && percent <= 100 ? (double)percent : NAN;
}

double use_publish(const struct visit *visit)
{
    use_read(visit);
    struct use_sums sums = visit->gpu->use_sums;
    visit->gpu->use_sums = (struct use_sums){0};
    double kernels = sums.count > 0 ? sums.kernels / sums.count : NAN;
    double encoder = read_engine(visit, visit->nvml->encoder);
    double decoder = fmax(read_engine(visit, visit->nvml->decoder), read_engine(visit, visit->nvml->jpeg_decoder));
    visit_publish(visit, METRIC_GPU_UTILIZATION, kernels);
    visit_publish(visit, METRIC_GPU_MEMORY_ACTIVITY, sums.count > 0 ? sums.memory / sums.count : NAN);
    visit_publish(visit, METRIC_GPU_ENCODER, encoder);
    visit_publish(visit, METRIC_GPU_DECODER, decoder);
    return isnan(kernels) ? NAN : fmax(kernels, fmax(encoder, decoder));
}
