#include "analysis/gpu/figures.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/details.h"
#include "analysis/gpu/use.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

#include <math.h>

#define MIN_LOGGED_SHARE 0.95

static double mean_of(const struct node *node, enum metric_id metric, const char *uuid)
{
    return series_mean(node_series(node, metric, uuid));
}

static void set_use(struct summary_gpu *gpu, const struct node *node, const char *uuid)
{
    enum gpu_use use = gpu_use_by_job(node, uuid);
    gpu->used_by_job = use == GPU_USE_UNKNOWN ? ANSWER_UNKNOWN : answer_of(use == GPU_USED);
    struct figure memory = gpu_reading(node, uuid, gpu_peak(node, METRIC_GPU_JOB_MEMORY, uuid));
    if (use == GPU_USE_UNKNOWN) {
        if (memory.quality == QUALITY_MEASURED)
            memory = figure_unavailable("the driver does not show whose work is on this GPU, as happens in containers");
        gpu->used_by_job_caveat = caveat_new(QUALITY_UNAVAILABLE, figure_reason(memory));
        memory = figure_unavailable("%s", figure_reason(memory));
    }
    if (use == GPU_USED && memory.value == 0)
        memory = gpu_reading(node, uuid, NAN);
    gpu->job_peak_memory_bytes = memory;
    double others = gpu_peak(node, METRIC_GPU_OTHER_PROCESSES, uuid);
    bool others_worked = mean_of(node, METRIC_GPU_OTHER_UTILIZATION, uuid) > GPU_IDLE_PERCENT;
    gpu->used_by_others = isnan(others) ? ANSWER_UNKNOWN : answer_of(others > 0 || others_worked);
}

/* Gives a value that comes from one metric's readings the quality that those have. */
static struct figure labelled(const struct node *node, const char *uuid, enum metric_id metric, double value)
{
    struct figure figure = gpu_reading(node, uuid, value);
    bool is_use = metric == METRIC_GPU_UTILIZATION, is_memory = metric == METRIC_GPU_MEMORY;
    if ((is_use || is_memory) && gpu_record_of(node, uuid)->is_read_through_clients)
        figure = figure_label(figure, QUALITY_ESTIMATED, "the driver has no figure for the whole GPU, so it is %s",
                              is_use ? "the engine time of the processes that could be read, or else the time out of "
                                       "the idle state"
                                     : "the sum over the processes that could be read");
    if (metric == METRIC_GPU_POWER && gpu_record_of(node, uuid)->integrated)
        return gpu_joules(node, uuid);
    if (metric == METRIC_GPU_POWER && gpu_record_of(node, uuid)->meters_only_the_chip)
        figure = figure_label(figure, QUALITY_PARTIAL, GPU_ONLY_THE_CHIP);
    if (metric == METRIC_GPU_POWER && gpu_record_of(node, uuid)->shares_its_meter)
        figure = figure_label(figure, QUALITY_ESTIMATED, GPU_SHARED_METER);
    if (!figure_known(figure) && mean_of(node, METRIC_GPU_ASLEEP, uuid) == 1)
        return figure_unavailable(GPU_SLEPT);
    if (is_use && !figure_known(figure) && gpu_board_share(node, uuid) < 1 && node->samples > 2)
        return figure_unavailable("under MIG the driver reports use only through the counters of Hopper and later");
    const struct series *series = node_series(node, metric, uuid);
    if (series && node->source && node->seconds == 0 && !figure_known(figure))
        return figure_unavailable("the log shows a single moment");
    if (series && !node->source && series->first_time > series->longest_step)
        figure = figure_label(figure, QUALITY_PARTIAL, "its readings start %.1f s into the run", series->first_time);
    if (series && node->source && series->covered_seconds < MIN_LOGGED_SHARE * node->seconds - node->interval)
        figure = figure_label(figure, QUALITY_PARTIAL, "its readings cover only %s of the %s",
                              format_duration(series->covered_seconds).text, format_duration(node->seconds).text);
    return gpu_check(node, uuid, metric, figure);
}

static struct figure mean_figure(const struct node *node, const char *uuid, enum metric_id metric)
{
    return labelled(node, uuid, metric, mean_of(node, metric, uuid));
}

static struct figure peak_figure(const struct node *node, const char *uuid, enum metric_id metric)
{
    return labelled(node, uuid, metric, gpu_peak(node, metric, uuid));
}

static struct figure percent_of_time(const struct node *node, const char *uuid, enum metric_id metric)
{
    return labelled(node, uuid, metric, 100 * mean_of(node, metric, uuid));
}

static void set_figures(struct summary_gpu *gpu, const struct node *node, const struct gpu_record *record)
{
    const char *uuid = record->id;
    double watts = gpu_mean_watts(node, uuid);
    gpu->memory_total_bytes =
        figure_or(record->memory_total_bytes,
                  node->source ? "the log does not have it"
                               : "the driver does not report it, as when the GPU shares the system's memory");
    gpu->mean_utilization_percent = mean_figure(node, uuid, METRIC_GPU_UTILIZATION);
    gpu->peak_utilization_percent = peak_figure(node, uuid, METRIC_GPU_UTILIZATION);
    gpu->mean_memory_activity_percent = mean_figure(node, uuid, METRIC_GPU_MEMORY_ACTIVITY);
    gpu->peak_memory_bytes = peak_figure(node, uuid, METRIC_GPU_MEMORY);
    gpu->mean_watts = labelled(node, uuid, METRIC_GPU_POWER, watts);
    /* A mean from the energy counter can exceed every reading. */
    gpu->peak_watts = labelled(node, uuid, METRIC_GPU_POWER, fmax(gpu_peak(node, METRIC_GPU_POWER, uuid), watts));
    gpu->power_limit_watts = peak_figure(node, uuid, METRIC_GPU_POWER_LIMIT);
    gpu->mean_temperature_celsius = mean_figure(node, uuid, METRIC_GPU_TEMPERATURE);
    gpu->peak_temperature_celsius = peak_figure(node, uuid, METRIC_GPU_TEMPERATURE);
    gpu->mean_clock_hertz = mean_figure(node, uuid, METRIC_GPU_CLOCK);
    gpu->throttled_by_power_percent = percent_of_time(node, uuid, METRIC_GPU_POWER_THROTTLED);
    gpu->throttled_by_heat_percent = percent_of_time(node, uuid, METRIC_GPU_THERMAL_THROTTLED);
    gpu->throttled_by_hardware_percent = percent_of_time(node, uuid, METRIC_GPU_HARDWARE_THROTTLED);
    gpu->default_power_limit_watts = gpu_reading(node, uuid, record->default_power_limit_watts);
    gpu->joules = gpu_joules(node, uuid);
}

static void set_identity(struct summary_gpu *gpu, const struct node *node, const struct gpu_record *record)
{
    /* A log may name its GPUs by index alone. A GPU that is known by its address has the UUID, if any, in a field. */
    const char *uuid = record->uuid || text_equal(record->id, record->pci_bus_id) ? record->uuid : record->id;
    text_set(&gpu->host, node->host);
    gpu->index = record->index;
    text_set(&gpu->uuid, record->uuid_unknown ? NULL : uuid);
    text_set(&gpu->name, record->name);
    text_set(&gpu->vendor, text_or(record->vendor, VENDOR_NVIDIA));
    text_set(&gpu->pci_bus_id, record->pci_bus_id);
    gpu->shares_system_memory = record->shares_system_memory;
}

void gpu_figures_add(struct summary *summary, const struct node *node)
{
    GPU_EACH (record, node) {
        struct summary_gpu *gpu = summary_gpu_init(ARRAY_PUSH(summary->gpus));
        set_identity(gpu, node, record);
        set_use(gpu, node, record->id);
        set_figures(gpu, node, record);
        gpu_details_set(gpu, node, record);
    }
    struct figure list = gpu_list_quality(node);
    if (list.quality != QUALITY_MEASURED)
        summary->gpus_caveat = caveat_new(list.quality, figure_reason(list));
    else if (gpu_why_excluded(node))
        summary->gpus_caveat = caveat_new(QUALITY_PARTIAL, gpu_why_excluded(node));
}
