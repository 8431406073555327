/* Findings about the size of the GPUs' memory, judged by the fullest one. */
#include "analysis/rules/gpu_memory.h"
#include "analysis/rules/gpu_tools.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/rules/gpu_vendor.h"
#include "base/units.h"
#include "model/shares.h"

#include <math.h>

#define NEAR_LIMIT 0.95
/* Inference servers take 80% to 95% of a card by default. */
#define RESERVED_SHARE 0.8
#define BUSY_MEMORY_PERCENT 80
/* No kernel reaches the nominal bandwidth. */
#define HIGH_BANDWIDTH_PERCENT 70

struct fullest_gpu {
    const struct series *memory;
    double peak, total;
    int index;
    const struct gpu_vendor *vendor;
};

static struct fullest_gpu fullest_gpu(const struct node_evidence *seen)
{
    struct fullest_gpu fullest = {.peak = 0, .total = NAN};
    ARRAY_EACH (uuid, seen->timeline.working_gpus) {
        const struct gpu_record *gpu = gpu_record_of(seen->node, *uuid);
        const struct series *memory = node_series(seen->node, METRIC_GPU_MEMORY, *uuid);
        double total = gpu->memory_total_bytes, share = series_peak(memory) / total;
        /* An APU spills from its small reserve into the system's memory. */
        if (share > 0 && gpu->shares_system_memory != ANSWER_YES && !(share <= fullest.peak / fullest.total) &&
            !gpu_is_suspect(seen->node, *uuid, METRIC_GPU_MEMORY))
            fullest = (struct fullest_gpu){memory, series_peak(memory), total, integer_or(gpu->index, 0),
                                           gpu_vendor_of(seen->node, *uuid)};
    }
    return fullest;
}

/* JAX and TensorFlow take most of a card before they compute anything. */
static bool was_reserved_before_any_work(const struct node_evidence *seen, const struct fullest_gpu *gpu)
{
    double before = 0;
    /* A log may begin in a pause of a job that has long been at work. */
    if (!sees_a_job(seen) && gpu->memory->first_value >= 0.98 * gpu->peak)
        return false;
    ARRAY_EACH (slice, seen->timeline.slices)
        if (slice->phase == PHASE_STARTUP && slice->of[SIGNAL_GPU_USE] == 0)
            before = fmax(before, series_between(gpu->memory, slice->from, slice->to).minimum);
    return before >= 0.98 * gpu->peak;
}

bool slice_is_bandwidth_bound(const struct slice *slice, const void *context)
{
    (void)context;
    const double *of = slice->of;
    return of[SIGNAL_GPU_KERNEL_USE] >= BUSY_GPU_PERCENT &&
           (isnan(of[SIGNAL_GPU_BANDWIDTH]) ? of[SIGNAL_GPU_MEMORY_ACTIVITY] >= BUSY_MEMORY_PERCENT
                                            : of[SIGNAL_GPU_BANDWIDTH] >= HIGH_BANDWIDTH_PERCENT);
}

bool gpu_serves_from_reserved_memory(const struct node_evidence *seen)
{
    struct fullest_gpu gpu = fullest_gpu(seen);
    double bound = 0, steady = 0;
    ARRAY_EACH (slice, seen->timeline.slices) {
        if (!slice_is_bandwidth_bound(slice, seen))
            continue;
        bound += slice->seconds;
        if (series_between(gpu.memory, slice->from, slice->to).minimum >= 0.97 * gpu.peak)
            steady += slice->seconds;
    }
    return gpu.peak >= RESERVED_SHARE * gpu.total && steady >= fmax(0.8 * bound, seen->timeline.seconds / 4);
}

/* A job that asks for more than is left dies at once, with the card still full. */
static bool failed_with_a_full_card(const struct node_evidence *seen, const struct fullest_gpu *gpu)
{
    const struct node *node = seen->node;
    bool failed = false;
    ARRAY_EACH (end, node->records.of.end)
        failed |= end->exit_code == 1;
    return failed && series_between(gpu->memory, node->seconds - 3 * fmax(node->interval, 1), node->seconds).maximum >=
                         NEAR_LIMIT * gpu->total;
}

static struct finding *add(struct node_evidence *seen, const struct fullest_gpu *gpu, const char *only)
{
    struct finding *finding =
        finding_add(seen, "GPU %d's memory peaked at %s, %s%s of its %s.", gpu->index, format_bytes(gpu->peak).text,
                    only, format_percent(100 * gpu->peak / gpu->total).text, format_bytes(gpu->total).text);
    finding->evidence.gpu_index = gpu->index;
    finding->evidence.peak_memory_bytes = gpu->peak;
    finding->evidence.memory_total_bytes = gpu->total;
    return finding;
}

void find_gpu_memory_near_limit(struct node_evidence *seen)
{
    struct fullest_gpu gpu = fullest_gpu(seen);
    if (!gpu.vendor || !(gpu.peak >= NEAR_LIMIT * gpu.total))
        return;
    bool serves = gpu_serves_from_reserved_memory(seen);
    bool reserved = serves || was_reserved_before_any_work(seen, &gpu);
    struct finding *finding = add(seen, &gpu, "");
    finding->severity = reserved ? SEVERITY_INFO : SEVERITY_WARNING;
    bool ran_out = !reserved && failed_with_a_full_card(seen, &gpu);
    finding->priority = reserved ? 0.02 : ran_out ? 0.9 : 0.3;
    if (serves)
        finding_advise(finding,
                       "It stayed level under full load, as the cache that an inference server reserves does.");
    else if (reserved)
        finding_advise(finding,
                       "It was taken before any work, so it is probably a reservation. TF_FORCE_GPU_ALLOW_GROWTH=true "
                       "or XLA_PYTHON_CLIENT_PREALLOCATE=false shows the real need.");
    else if (!sees_a_job(seen))
        finding_advise(
            finding, "That is harmless if it is only reserved, as JAX, TensorFlow and vLLM do. If the job needs it, a "
                     "longer input could run out: lower the batch size by 10%%, or use gradient checkpointing.");
    else
        finding_advise(finding, "%s Lower the batch size%s, %s%s.",
                       ran_out ? "The job then failed, so it may have run out." : "A longer input could run out.",
                       ran_out ? "" : " by 10%", job_uses_torch(seen) ? "use gradient checkpointing, or " : "",
                       job_uses_torch(seen) ? gpu.vendor->less_fragmentation : "or use gradient checkpointing");
}

void find_oversized_gpu_memory(struct node_evidence *seen)
{
    struct fullest_gpu gpu = fullest_gpu(seen);
    if (!gpu.memory)
        return;

    /* Only a whole, successful run shows the peak. */
    if (!(gpu.peak < gpu.total / 2) || ranks_have_failure(&seen->node->records) || seen->node->state != RUN_COMPLETE ||
        seen->node->kind != JOB_LAUNCHED ||
        gpu.memory->covered_seconds < 0.9 * seen->node->seconds - seen->node->interval)
        return;
    if (series_peak(node_series(seen->node, METRIC_GPU_OTHER_MEMORY, gpu.memory->entity)) >= GPU_PROGRAM_BYTES)
        return;
    double card = gpu_smaller_card_gib(gpu.peak, gpu.total);
    if (isnan(card))
        return;
    struct finding *finding = add(seen, &gpu, "only ");
    finding->severity = SEVERITY_INFO;
    finding->priority = 0.05;
    finding->evidence.smallest_card_bytes = card * GIB;
    finding_advise(finding,
                   "%s card of %.0f GB holds that with a fifth to spare. On this one, the batch could be about %.0f "
                   "times as large.",
                   sees_a_job(seen) ? "A" : "If the log covers the whole job, a", card,
                   fmax(fmin(floor(gpu.total / (GPU_MEMORY_HEADROOM * gpu.peak)), 16), 2));
}
