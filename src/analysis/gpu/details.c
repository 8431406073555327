#include "analysis/gpu/details.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/figures.h"
#include "analysis/gpu/use.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>

#define NO_COUNTERS "only NVIDIA's Hopper and later GPUs count it, and not in every container"
#define NO_LINKS "the GPU has no active NVLink, or does not count its traffic"
#define NO_SPLIT "the driver does not say whose work was on the GPU"
#define NO_SLICE_ERRORS "the driver reports the errors of a MIG slice only to an administrator"
#define NO_ECC "the GPU does not report ECC errors"

static const struct detail {
    const char *key;
    enum metric_id metric;
    double (*statistic)(const struct series *);
    const char *why_missing; /* Or NULL for the usual reasons. */
} details[] = {
    {"job_mean_utilization_percent", METRIC_GPU_JOB_UTILIZATION, series_mean,
     "the driver shows no engine time for the job's processes"},
    {"others_mean_utilization_percent", METRIC_GPU_OTHER_UTILIZATION, series_mean, NO_SPLIT},
    {"mean_encoder_percent", METRIC_GPU_ENCODER, series_mean, "the GPU reports no use of a video encoder"},
    {"mean_decoder_percent", METRIC_GPU_DECODER, series_mean, "the GPU reports no use of a video decoder"},
    {"peak_system_memory_bytes", METRIC_GPU_SYSTEM_MEMORY, series_peak},
    {"mean_module_watts", METRIC_GPU_MODULE_POWER, series_mean, "the GPU reports no power that it shares with a CPU"},
    {"mean_sm_activity_percent", METRIC_GPU_SM_ACTIVITY, series_mean, NO_COUNTERS},
    {"mean_sm_occupancy_percent", METRIC_GPU_SM_OCCUPANCY, series_mean, NO_COUNTERS},
    {"mean_tensor_activity_percent", METRIC_GPU_TENSOR_ACTIVITY, series_mean, NO_COUNTERS},
    {"mean_memory_bandwidth_percent", METRIC_GPU_BANDWIDTH, series_mean, NO_COUNTERS},
    {"pcie_sent_bytes_per_second", METRIC_GPU_PCIE_SENT, series_mean},
    {"pcie_received_bytes_per_second", METRIC_GPU_PCIE_RECEIVED, series_mean},
    {"nvlink_sent_bytes_per_second", METRIC_GPU_NVLINK_SENT, series_mean, NO_LINKS},
    {"nvlink_received_bytes_per_second", METRIC_GPU_NVLINK_RECEIVED, series_mean, NO_LINKS},
    {"corrected_errors", METRIC_GPU_CORRECTED_ERRORS, series_total, NO_ECC},
    {"uncorrected_errors", METRIC_GPU_UNCORRECTED_ERRORS, series_total, NO_ECC},
    {"xid_errors", METRIC_GPU_XID_ERRORS, series_total},
};

static bool is_sliced(const struct node *node, const char *uuid)
{
    return json_at(records_get(node->records, RECORD_GPU, uuid), "mig_slices") != NULL;
}

static struct figure figure_of(const struct node *node, const char *uuid, const struct detail *detail)
{
    const struct series *series = node_series(node, detail->metric, uuid);
    struct figure figure = gpu_reading(node, uuid, detail->statistic(series));
    /* A rate takes two samples. */
    bool was_read = node->seconds >= 1 && node->samples > 3 && gpu_reading(node, uuid, 0).quality == QUALITY_MEASURED &&
                    !node->source;
    if (!series)
        return was_read && detail->why_missing ? figure_unavailable("%s", detail->why_missing) : figure;
    if ((detail->metric == METRIC_GPU_JOB_UTILIZATION || detail->metric == METRIC_GPU_OTHER_UTILIZATION) &&
        (gpu_use_by_job(node, uuid) == GPU_USE_UNKNOWN || !gpu_own_work(node, uuid)))
        return figure_unavailable(NO_SPLIT);
    if (detail->metric == METRIC_GPU_XID_ERRORS && is_sliced(node, uuid))
        return figure.value > 0 ? figure_label(figure, QUALITY_PARTIAL, NO_SLICE_ERRORS)
                                : figure_unavailable(NO_SLICE_ERRORS);
    figure = gpu_check(node, uuid, detail->metric, figure);
    if (node->seconds - series->last_time > series->longest_step)
        return figure_label(figure, QUALITY_PARTIAL, "its readings stop %.1f s into the run", series->last_time);
    if ((detail->metric == METRIC_GPU_PCIE_SENT || detail->metric == METRIC_GPU_PCIE_RECEIVED) &&
        gpu_has(node, uuid, "pcie_is_spot_checked"))
        return figure_label(figure, QUALITY_ESTIMATED, "the driver measures only 20 ms of each second");
    return figure;
}

static void put_list(struct section gpu, const struct node *node, const char *uuid, const char *key, json_t *list)
{
    json_put(gpu.object, key, list);
    if (!list)
        section_qualify(gpu, key, QUALITY_UNAVAILABLE, figure_reason(gpu_reading(node, uuid, NAN)));
}

static void put_xids(struct section gpu, const struct node *node, const char *uuid)
{
    const char *id;
    json_t *xid, *list = node_series(node, METRIC_GPU_XID_ERRORS, uuid) ? json_array() : NULL;
    json_object_foreach (records_of(node->records, RECORD_XID), id, xid)
        if (list && text_equal(json_text_at(xid, "gpu", ""), uuid))
            json_array_append_new(list, json_pack("{sososo}", "xid", json_figure(json_number_at(xid, "xid")), "count",
                                                  json_figure(json_number_at(xid, "count")), "first_seconds",
                                                  json_figure(json_number_at(xid, "monotonic") - node->origin)));
    put_list(gpu, node, uuid, "xids", list);
    if (list && is_sliced(node, uuid))
        section_qualify(gpu, "xids", QUALITY_PARTIAL, NO_SLICE_ERRORS);
}

static void put_slice(struct section slice, const struct node *node, const char *gpu, const json_t *record)
{
    const char *uuid = json_text_at(record, "uuid", "");
    json_put_text(slice.object, "uuid", uuid);
    json_put_text(slice.object, "name", json_text_at(record, "name", NULL));
    json_put_number(slice.object, "gpu_instance", json_number_at(record, "gpu_instance"));
    section_put(slice, "memory_total_bytes", figure_measured(json_number_at(record, "memory_total_bytes")));
    section_put(slice, "peak_memory_bytes",
                gpu_reading(node, gpu, series_peak(node_series(node, METRIC_GPU_SLICE_MEMORY, uuid))));
    double own = series_peak(node_series(node, METRIC_GPU_SLICE_JOB_MEMORY, uuid));
    section_put(slice, "job_peak_memory_bytes",
                gpu_reading(node, gpu, gpu_use_by_job(node, gpu) == GPU_USE_UNKNOWN ? NAN : own));
    section_put(slice, "mean_sm_activity_percent",
                gpu_reading(node, gpu, series_mean(node_series(node, METRIC_GPU_SLICE_SM_ACTIVITY, uuid))));
}

void gpu_details_put(struct section gpu, const struct node *node, const char *uuid, const json_t *record)
{
    for (size_t i = 0; i < COUNT_OF(details); i++)
        section_put(gpu, details[i].key, figure_of(node, uuid, &details[i]));
    put_xids(gpu, node, uuid);
    put_list(gpu, node, uuid, "nvlink_peers", json_deep_copy(json_object_get(record, "nvlink_peers")));
    size_t index;
    json_t *slice;
    json_child_array(gpu.object, "mig_slices");
    json_array_foreach (json_object_get(record, "mig_slices"), index, slice)
        if (json_true_at(slice, "visible"))
            put_slice(section_append(gpu, "mig_slices"), node, uuid, slice);
}
