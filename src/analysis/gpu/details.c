#include "analysis/gpu/details.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/gpu/use.h"
#include "base/text.h"

#include <math.h>

#define NO_COUNTERS "only NVIDIA's Hopper and later GPUs count it, and not in every container"
#define NO_LINKS "the GPU has no active NVLink, or does not count its traffic"
#define NO_SPLIT "the driver does not say whose work was on the GPU"
#define NO_SLICE_ERRORS "the driver reports the errors of a MIG slice only to an administrator"
#define NO_ECC "the GPU does not report ECC errors"

static bool is_sliced(const struct node *node, const char *uuid)
{
    const struct gpu_record *record = gpu_record_of(node, uuid);
    return record->mig_slices.exists || record->mig_slices.count;
}

/* `why_missing` is the reason to give where the GPU lacks the metric, or NULL for the usual ones. */
static struct figure detail(const struct node *node, const char *uuid, enum metric_id metric,
                            double (*statistic)(const struct series *), const char *why_missing)
{
    const struct series *series = node_series(node, metric, uuid);
    struct figure figure = gpu_reading(node, uuid, statistic(series));
    /* A rate takes two samples. */
    bool was_read = node->seconds >= 1 && node->samples > 3 && gpu_reading(node, uuid, 0).quality == QUALITY_MEASURED &&
                    !node->source;
    if (!series)
        return was_read && why_missing ? figure_unavailable("%s", why_missing) : figure;
    if ((metric == METRIC_GPU_JOB_UTILIZATION || metric == METRIC_GPU_OTHER_UTILIZATION) &&
        (gpu_use_by_job(node, uuid) == GPU_USE_UNKNOWN || !gpu_own_work(node, uuid)))
        return figure_unavailable(NO_SPLIT);
    if (metric == METRIC_GPU_XID_ERRORS && is_sliced(node, uuid))
        return figure.value > 0 ? figure_label(figure, QUALITY_PARTIAL, NO_SLICE_ERRORS)
                                : figure_unavailable(NO_SLICE_ERRORS);
    figure = gpu_check(node, uuid, metric, figure);
    if (node->seconds - series->last_time > series->longest_step)
        return figure_label(figure, QUALITY_PARTIAL, "its readings stop %.1f s into the run", series->last_time);
    if ((metric == METRIC_GPU_PCIE_SENT || metric == METRIC_GPU_PCIE_RECEIVED) &&
        gpu_record_of(node, uuid)->pcie_is_spot_checked)
        return figure_label(figure, QUALITY_ESTIMATED, "the driver measures only 20 ms of each second");
    return figure;
}

static struct caveat why_unlisted(const struct node *node, const char *uuid)
{
    return caveat_new(QUALITY_UNAVAILABLE, figure_reason(gpu_reading(node, uuid, NAN)));
}

static void set_xids(struct summary_gpu *gpu, const struct node *node, const char *uuid)
{
    if (!node_series(node, METRIC_GPU_XID_ERRORS, uuid)) {
        gpu->xids_caveat = why_unlisted(node, uuid);
        return;
    }
    gpu->xids.exists = true;
    ARRAY_EACH (record, node->records.of.xid) {
        if (!text_equal(record->gpu, uuid))
            continue;
        struct summary_xid *xid = summary_xid_init(ARRAY_PUSH(gpu->xids));
        xid->xid = record->xid;
        xid->count = record->count;
        xid->first_seconds = record->monotonic - node->origin;
    }
    if (is_sliced(node, uuid))
        gpu->xids_caveat = caveat_new(QUALITY_PARTIAL, NO_SLICE_ERRORS);
}

static void set_peers(struct summary_gpu *gpu, const struct node *node, const struct gpu_record *record)
{
    gpu->nvlink_peers.exists = record->nvlink_peers.exists || record->nvlink_peers.count;
    ARRAY_EACH (peer, record->nvlink_peers)
        nvlink_peer_copy(ARRAY_PUSH(gpu->nvlink_peers), peer);
    if (!gpu->nvlink_peers.exists)
        gpu->nvlink_peers_caveat = why_unlisted(node, record->id);
}

static void set_slice(struct summary_mig_slice *slice, const struct node *node, const char *gpu,
                      const struct mig_slice_facts *facts)
{
    const char *uuid = text_or(facts->uuid, "");
    text_set(&slice->uuid, uuid);
    text_set(&slice->name, facts->name);
    slice->gpu_instance = facts->gpu_instance;
    slice->memory_total_bytes = figure_measured(facts->memory_total_bytes);
    slice->peak_memory_bytes = gpu_reading(node, gpu, gpu_peak(node, METRIC_GPU_SLICE_MEMORY, uuid));
    double own = gpu_peak(node, METRIC_GPU_SLICE_JOB_MEMORY, uuid);
    slice->job_peak_memory_bytes = gpu_reading(node, gpu, gpu_use_by_job(node, gpu) == GPU_USE_UNKNOWN ? NAN : own);
    slice->mean_sm_activity_percent =
        gpu_reading(node, gpu, series_mean(node_series(node, METRIC_GPU_SLICE_SM_ACTIVITY, uuid)));
}

void gpu_details_set(struct summary_gpu *gpu, const struct node *node, const struct gpu_record *record)
{
    const char *uuid = record->id;
    gpu->job_mean_utilization_percent = detail(node, uuid, METRIC_GPU_JOB_UTILIZATION, series_mean,
                                               "the driver shows no engine time for the job's processes");
    gpu->others_mean_utilization_percent = detail(node, uuid, METRIC_GPU_OTHER_UTILIZATION, series_mean, NO_SPLIT);
    gpu->mean_encoder_percent =
        detail(node, uuid, METRIC_GPU_ENCODER, series_mean, "the GPU reports no use of a video encoder");
    gpu->mean_decoder_percent =
        detail(node, uuid, METRIC_GPU_DECODER, series_mean, "the GPU reports no use of a video decoder");
    gpu->peak_system_memory_bytes = detail(node, uuid, METRIC_GPU_SYSTEM_MEMORY, series_peak, NULL);
    gpu->mean_module_watts =
        detail(node, uuid, METRIC_GPU_MODULE_POWER, series_mean, "the GPU reports no power that it shares with a CPU");
    gpu->mean_sm_activity_percent = detail(node, uuid, METRIC_GPU_SM_ACTIVITY, series_mean, NO_COUNTERS);
    gpu->mean_sm_occupancy_percent = detail(node, uuid, METRIC_GPU_SM_OCCUPANCY, series_mean, NO_COUNTERS);
    gpu->mean_tensor_activity_percent = detail(node, uuid, METRIC_GPU_TENSOR_ACTIVITY, series_mean, NO_COUNTERS);
    gpu->mean_memory_bandwidth_percent = detail(node, uuid, METRIC_GPU_BANDWIDTH, series_mean, NO_COUNTERS);
    gpu->pcie_sent_bytes_per_second = detail(node, uuid, METRIC_GPU_PCIE_SENT, series_mean, NULL);
    gpu->pcie_received_bytes_per_second = detail(node, uuid, METRIC_GPU_PCIE_RECEIVED, series_mean, NULL);
    gpu->nvlink_sent_bytes_per_second = detail(node, uuid, METRIC_GPU_NVLINK_SENT, series_mean, NO_LINKS);
    gpu->nvlink_received_bytes_per_second = detail(node, uuid, METRIC_GPU_NVLINK_RECEIVED, series_mean, NO_LINKS);
    gpu->corrected_errors = detail(node, uuid, METRIC_GPU_CORRECTED_ERRORS, series_total, NO_ECC);
    gpu->uncorrected_errors = detail(node, uuid, METRIC_GPU_UNCORRECTED_ERRORS, series_total, NO_ECC);
    gpu->xid_errors = detail(node, uuid, METRIC_GPU_XID_ERRORS, series_total, NULL);
    set_xids(gpu, node, uuid);
    set_peers(gpu, node, record);
    ARRAY_EACH (slice, record->mig_slices)
        if (slice->visible)
            set_slice(summary_mig_slice_init(ARRAY_PUSH(gpu->mig_slices)), node, uuid, slice);
}
