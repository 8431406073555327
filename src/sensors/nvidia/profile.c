/*
 * The chip's activity and occupancy, from the performance counters (GPM) of Hopper and later. They do not disturb
 * profilers.
 */
#include "base/clock.h"
#include "base/units.h"
#include "sensors/nvidia/gpu.h"

#include <math.h>

/* The driver refreshes its counters every 0.1 s. */
#define SHORTEST_WINDOW_SECONDS 0.11

static const struct {
    enum nvml_profile_id id;
    enum metric_id metric;
    bool is_rate;
} wanted[] = {
    {NVML_PROFILE_BUSY, METRIC_GPU_UTILIZATION},
    {NVML_PROFILE_SM_ACTIVITY, METRIC_GPU_SM_ACTIVITY},
    {NVML_PROFILE_SM_OCCUPANCY, METRIC_GPU_SM_OCCUPANCY},
    {NVML_PROFILE_TENSOR_ACTIVITY, METRIC_GPU_TENSOR_ACTIVITY},
    {NVML_PROFILE_BANDWIDTH, METRIC_GPU_BANDWIDTH},
    {NVML_PROFILE_PCIE_SENT, METRIC_GPU_PCIE_SENT, true},
    {NVML_PROFILE_PCIE_RECEIVED, METRIC_GPU_PCIE_RECEIVED, true},
    {NVML_PROFILE_LINK_SENT, METRIC_GPU_NVLINK_SENT, true},
    {NVML_PROFILE_LINK_RECEIVED, METRIC_GPU_NVLINK_RECEIVED, true},
};

struct profile {
    double of[COUNT_OF(wanted)];
};

static bool take_sample(const struct gpu_query *query, struct gpu_part *part)
{
    if ((!part->older && NVML_CALL(query->nvml, new_sample, &part->older) != NVML_OK) ||
        (!part->newer && NVML_CALL(query->nvml, new_sample, &part->newer) != NVML_OK))
        return false;
    return query->gpu->is_sliced ? QUERY(query, sample_instance, part->instance, part->newer)
                                 : QUERY(query, sample, part->newer);
}

static void compare_samples(const struct nvml *nvml, const struct gpu_part *part, struct profile *profile)
{
    static struct nvml_profile_request request;
    request.version = NVML_PROFILE_VERSION;
    request.count = COUNT_OF(wanted);
    request.older = part->older;
    request.newer = part->newer;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        request.metrics[i] = (struct nvml_profile_metric){wanted[i].id, NVML_NOT_SUPPORTED};
    if (NVML_CALL(nvml, profile, &request) != NVML_OK)
        return;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        double value = request.metrics[i].value;
        /* Rounding takes a full chip a little over 100%. */
        if (request.metrics[i].status == NVML_OK && value >= 0 && value < (wanted[i].is_rate ? 1e9 : 105))
            profile->of[i] = wanted[i].is_rate ? value * MIB : fmin(value, 100);
    }
}

/* Returns the figures for the time since the part's last sample. */
static struct profile profile_of(const struct gpu_query *query, struct gpu_part *part)
{
    struct profile profile;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        profile.of[i] = NAN;
    if (clock_monotonic() - part->sampled_at < SHORTEST_WINDOW_SECONDS)
        return profile;
    if (!take_sample(query, part)) {
        part->sampled_at = 0;
        return profile;
    }
    if (part->sampled_at > 0)
        compare_samples(query->nvml, part, &profile);
    nvml_sample spare = part->older;
    part->older = part->newer;
    part->newer = spare;
    part->sampled_at = clock_monotonic();
    return profile;
}

void profile_prepare(const struct gpu_query *query)
{
    struct nvml_profile_support support = {NVML_PROFILE_VERSION};
    if (!QUERY(query, profile_support, &support) || !support.supported)
        return;
    /* Some virtual GPUs and containers claim support, and then refuse. */
    ARRAY_EACH (part, query->gpu->parts) {
        if (part_stands_for_instance(query->gpu, part))
            profile_of(query, part);
        query->gpu->has_profile |= part->sampled_at > 0;
    }
}

static double weight_of_instance(const struct gpu *gpu, uint32_t instance)
{
    double weight = 0;
    ARRAY_EACH (part, gpu->parts)
        if (part->instance == instance)
            weight += part->share > 0 ? part->share : 1;
    return weight;
}

static bool applies(const struct gpu *gpu, enum metric_id metric)
{
    /* A whole card has its own figure of use, with which other tools agree. */
    if (metric == METRIC_GPU_UTILIZATION)
        return gpu->is_sliced;
    return gpu->active_links || (metric != METRIC_GPU_NVLINK_SENT && metric != METRIC_GPU_NVLINK_RECEIVED);
}

bool profile_read(const struct gpu_query *query)
{
    struct gpu *gpu = query->gpu;
    struct profile sum = {0};
    double weights = 0;
    ARRAY_EACH (part, gpu->parts) {
        if (!gpu->has_profile || !part_stands_for_instance(gpu, part))
            continue;
        struct profile profile = profile_of(query, part);
        double weight = weight_of_instance(gpu, part->instance);
        weights += weight;
        for (size_t i = 0; i < COUNT_OF(wanted); i++) {
            sum.of[i] += profile.of[i] * (wanted[i].is_rate ? 1 : weight);
            if (gpu->is_sliced && wanted[i].metric == METRIC_GPU_SM_ACTIVITY)
                gpu_publish(&part->series, query->sensing, METRIC_GPU_SLICE_SM_ACTIVITY, profile.of[i]);
        }
    }
    bool gave_links = false;
    for (size_t i = 0; i < COUNT_OF(wanted) && weights > 0; i++) {
        if (!applies(gpu, wanted[i].metric))
            continue;
        query_publish(query, wanted[i].metric, sum.of[i] / (wanted[i].is_rate ? 1 : weights));
        gave_links |= wanted[i].metric == METRIC_GPU_NVLINK_SENT && !isnan(sum.of[i]);
    }
    return gave_links;
}
