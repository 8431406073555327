#include "analysis/gpu/use.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "model/shares.h"

#include <math.h>

#define MIN_COVERED_SHARE 0.9

bool gpu_serves_desktop(const struct node *node, const char *uuid)
{
    return gpu_record_of(node, uuid)->dedicated == ANSWER_NO;
}

enum gpu_use gpu_use_by_job(const struct node *node, const char *uuid)
{
    double own = gpu_peak(node, METRIC_GPU_JOB_PROCESSES, uuid);
    if (own > 0)
        return GPU_USED;
    if (node->kind == JOB_MACHINE)
        return GPU_USE_UNKNOWN;
    /* In a container the driver may list other pids, or none, while the job keeps the GPU busy. */
    bool work_is_explained = gpu_peak(node, METRIC_GPU_OTHER_PROCESSES, uuid) > 0 ||
                             gpu_peak(node, METRIC_GPU_UTILIZATION, uuid) <= GPU_IDLE_PERCENT;
    bool saw_all = gpu_reading(node, uuid, own).quality == QUALITY_MEASURED || node->state != RUN_COMPLETE;
    return own == 0 && saw_all && gpu_peak(node, METRIC_GPU_UNKNOWN_PROCESSES, uuid) == 0 && work_is_explained
               ? GPU_UNUSED
               : GPU_USE_UNKNOWN;
}

const struct series *gpu_own_work(const struct node *node, const char *uuid)
{
    const struct series *own = node_series(node, METRIC_GPU_JOB_UTILIZATION, uuid);
    const struct series *all = node_series(node, METRIC_GPU_UTILIZATION, uuid);
    /* The series of an AMD or Intel GPU begins with the job's first work. */
    double late = own && own->first_time > own->longest_step ? own->first_time : 0;
    return own && (!all || own->covered_seconds + late >= MIN_COVERED_SHARE * all->covered_seconds - 0.5) ? own : NULL;
}

const struct series *gpu_work_series(const struct node *node, const char *uuid)
{
    const struct series *own = gpu_own_work(node, uuid);
    bool is_shared =
        gpu_serves_desktop(node, uuid) || gpu_peak(node, METRIC_GPU_OTHER_UTILIZATION, uuid) > GPU_IDLE_PERCENT;
    return own && is_shared ? own : node_series(node, METRIC_GPU_UTILIZATION, uuid);
}

bool gpu_did_work(const struct node *node, const char *uuid)
{
    enum gpu_use use = gpu_use_by_job(node, uuid);
    const struct series *work = gpu_work_series(node, uuid);
    double peak = series_peak(work);
    if (!work || work->metric != METRIC_GPU_JOB_UTILIZATION)
        peak = fmax(peak, fmax(gpu_peak(node, METRIC_GPU_ENCODER, uuid), gpu_peak(node, METRIC_GPU_DECODER, uuid)));
    /* A job that keeps it at a few percent starves it, which is not the same as leaving it unused. */
    return use != GPU_UNUSED &&
           (peak > GPU_IDLE_PERCENT || (use == GPU_USED && series_mean(work) >= 1 &&
                                        gpu_peak(node, METRIC_GPU_UTILIZATION, uuid) <= GPU_IDLE_PERCENT));
}

bool gpu_work_is_unknown(const struct node *node, const char *uuid, double judged_seconds)
{
    const struct series *work = gpu_work_series(node, uuid);
    enum gpu_use use = gpu_use_by_job(node, uuid);
    bool may_be_on_it = use == GPU_USED || (use == GPU_USE_UNKNOWN && !gpu_serves_desktop(node, uuid) &&
                                            !(gpu_peak(node, METRIC_GPU_MEMORY, uuid) < GPU_PROGRAM_BYTES));
    return may_be_on_it &&
           (!work || work->covered_seconds < judged_seconds / 2 || gpu_is_suspect(node, uuid, METRIC_GPU_UTILIZATION));
}

static bool is_used_by_another_job(const struct node *node, const char *uuid)
{
    double held = gpu_peak(node, METRIC_GPU_OTHER_MEMORY, uuid);
    return gpu_use_by_job(node, uuid) != GPU_USED && gpu_peak(node, METRIC_GPU_OTHER_PROCESSES, uuid) > 0 &&
           (series_mean(node_series(node, METRIC_GPU_UTILIZATION, uuid)) > GPU_IDLE_PERCENT ||
            !(held < GPU_PROGRAM_BYTES));
}

/* Nobody spreads a job over a workstation's big card and the small one for its screen. */
static bool is_far_smaller_than_working_gpus(const struct node *node, const char *uuid)
{
    if (gpu_use_by_job(node, uuid) == GPU_USED || RECORD_ONLY(&node->records, run)->gpus_were_named)
        return false;
    double size = gpu_record_of(node, uuid)->memory_total_bytes;
    GPU_EACH (other, node)
        if (size <= other->memory_total_bytes / 2 && gpu_did_work(node, other->id))
            return gpu_board_share(node, uuid) == 1;
    return false;
}

bool gpu_is_for_job(const struct node *node, const char *uuid)
{
    return gpu_did_work(node, uuid) || !(gpu_serves_desktop(node, uuid) || is_used_by_another_job(node, uuid) ||
                                         is_far_smaller_than_working_gpus(node, uuid));
}
