/* Findings about GPUs that are busy, and yet do less than they could. */
#include "analysis/balance.h"
#include "analysis/rules/gpu_code.h"
#include "analysis/rules/gpu_memory.h"
#include "analysis/rules/gpu_tools.h"
#include "analysis/rules/gpu_vendor.h"
#include "analysis/rules/neighbours.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

#define MIN_PERCENT_OF_RUN 30
#define CONTENDED_PERCENT 20
#define LOW_POWER_SHARE 0.6
#define VERY_LOW_POWER_SHARE 0.5
#define QUIET_MEMORY_PERCENT 50
#define LOW_SM_PERCENT 50
#define VERY_LOW_SM_PERCENT 40

static bool is_underfilled(const struct slice *slice, const void *seen)
{
    const double *of = slice->of;
    if (!(of[SIGNAL_GPU_KERNEL_USE] >= STARVED_GPU_PERCENT) || of[SIGNAL_GPU_VIDEO_USE] >= BUSY_GPU_PERCENT)
        return false;
    if (!isnan(of[SIGNAL_GPU_SM_ACTIVITY]))
        return of[SIGNAL_GPU_SM_ACTIVITY] < LOW_SM_PERCENT && !slice_is_bandwidth_bound(slice, seen);
    return of[SIGNAL_GPU_KERNEL_USE] >= BUSY_GPU_PERCENT &&
           of[SIGNAL_GPU_WATTS] < LOW_POWER_SHARE * of[SIGNAL_GPU_WATTS_LIMIT] &&
           !(of[SIGNAL_GPU_MEMORY_ACTIVITY] >= QUIET_MEMORY_PERCENT) && !(of[SIGNAL_GPU_THROTTLED] > 0.2);
}

static bool can_compile(const struct node_evidence *seen)
{
    return job_uses_torch(seen) && !job_compiles_with_torch(seen);
}

void find_underfilled_gpus(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_underfilled, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    double active = mean[SIGNAL_GPU_SM_ACTIVITY], power = mean[SIGNAL_GPU_WATTS] / mean[SIGNAL_GPU_WATTS_LIMIT];
    bool by_power = isnan(active);
    char sign[80];
    if (by_power)
        snprintf(sign, sizeof(sign), "drew only %.0f of its %.0f W", mean[SIGNAL_GPU_WATTS],
                 mean[SIGNAL_GPU_WATTS_LIMIT]);
    else
        snprintf(sign, sizeof(sign), "only %s of its multiprocessors had work", format_percent(active).text);
    struct finding *finding =
        finding_add(seen,
                    "For %s of %s the %s read %s busy but %s, so its kernels %sleft much of it idle, or waited "
                    "for other GPUs.",
                    format_percent(percent_of_run(seen, &stretch)).text, run_words(seen), busiest_gpu_words(seen),
                    format_percent(mean[SIGNAL_GPU_USE]).text, sign, by_power ? "probably " : "");
    double fill = by_power ? (power - IDLE_POWER_SHARE) / (1 - IDLE_POWER_SHARE) : active / 100;
    finding_bound(finding, seen, &stretch, fill);
    if (by_power ? power >= VERY_LOW_POWER_SHARE : active >= VERY_LOW_SM_PERCENT)
        finding->severity = SEVERITY_INFO;
    finding->evidence.mean_utilization_percent = mean[SIGNAL_GPU_USE];
    finding->evidence.sm_activity_percent = active;
    finding->evidence.mean_watts = mean[SIGNAL_GPU_WATTS];
    finding->evidence.power_limit_watts = mean[SIGNAL_GPU_WATTS_LIMIT];
    finding_add_launching_code(finding, seen, is_underfilled, NULL);
    bool may_hang = active < 2 && mean[SIGNAL_GPU_USE] >= 95 &&
                    seen->node->seconds - stretch.to <= 2 * seen->node->interval &&
                    timeline_quantile(&seen->timeline, SIGNAL_GPU_SM_ACTIVITY, 1) >= LOW_SM_PERCENT;
    if (may_hang)
        finding_advise(
            finding,
            "It was full before, and never again, so a kernel may have hung, as a collective does whose peer is gone. "
            "Check whether the job still made progress after %s.",
            format_duration(stretch.from).text);
    else
        finding_advise(finding, "Give each kernel more work: a batch %s as large if it fits, bfloat16, or %s.",
                       fill < 0.25 ? "4 times" : "twice",
                       can_compile(seen) ? gpu_vendor_at_work(seen)->fewer_launches : "fewer and larger kernels");
}

void find_bandwidth_bound_gpus(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_is_bandwidth_bound, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    double activity = stretch.mean[SIGNAL_GPU_MEMORY_ACTIVITY], bandwidth = stretch.mean[SIGNAL_GPU_BANDWIDTH];
    struct finding *finding = finding_add(
        seen,
        isnan(bandwidth)
            ? "For %s of %s the %s's memory was being accessed %s of the time, so its kernels probably waited for "
              "data more than they computed."
            : "For %s of %s the %s's memory ran at %s of its bandwidth, so its kernels waited for data more than "
              "they computed.",
        format_percent(percent_of_run(seen, &stretch)).text, run_words(seen), busiest_gpu_words(seen),
        format_percent(isnan(bandwidth) ? activity : bandwidth).text);
    finding_bound(finding, seen, &stretch, 1 - fmax(activity, bandwidth) / 100);
    finding->priority *= 0.4;
    /* Stencils and inference are so by nature, and the readings cannot tell them from kernels that waste bytes. */
    finding->severity = SEVERITY_INFO;
    finding->evidence.memory_bandwidth_percent = bandwidth;
    finding->evidence.memory_activity_percent = activity;
    finding->evidence.mean_utilization_percent = stretch.mean[SIGNAL_GPU_USE];
    if (gpu_serves_from_reserved_memory(seen)) {
        finding->most_gain = NAN;
        finding_advise(finding,
                       "An inference server works so by design. Only smaller weights or more requests at a time "
                       "would make it faster.");
    } else {
        finding_advise(finding,
                       "That is the card's limit. To go faster, move fewer bytes: 16-bit or 8-bit weights, "
                       "%s, or larger batches for inference.",
                       can_compile(seen) ? "kernels fused with torch.compile()" : "fused kernels");
    }
}

static bool is_contended(const struct slice *slice, const void *seen)
{
    (void)seen;
    return slice->of[SIGNAL_GPU_USE] >= BUSY_GPU_PERCENT && slice->of[SIGNAL_GPU_OTHERS_USE] >= CONTENDED_PERCENT;
}

void find_gpu_contention(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_contended, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    double others = stretch.mean[SIGNAL_GPU_OTHERS_USE];
    struct finding *finding =
        finding_add(seen, "Other processes took %s of the GPU's time for %s of %s.", format_percent(others).text,
                    format_percent(percent_of_run(seen, &stretch)).text, run_words(seen));
    finding_bound(finding, seen, &stretch, 1 - others / 100);
    finding->evidence.others_utilization_percent = others;
    finding_add_gpu_neighbour(finding, seen, stretch.seconds * others / 100);
    finding_advise(finding, "Give the job a GPU of its own, or run it once the others are done.");
}
