#include "analysis/gpu/figures.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/details.h"
#include "analysis/gpu/use.h"
#include "analysis/quality.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/records.h"

#include <math.h>

#define MIN_LOGGED_SHARE 0.95

const char *gpu_next(const struct node *node, void **cursor, const json_t **record)
{
    json_t *gpus = records_of(node->records, RECORD_GPU);
    while ((*cursor = *cursor ? json_object_iter_next(gpus, *cursor) : json_object_iter(gpus))) {
        *record = json_object_iter_value(*cursor);
        if (json_true_at(*record, "visible"))
            return json_object_iter_key(*cursor);
    }
    return NULL;
}

double gpu_peak(const struct node *node, enum metric_id metric, const char *uuid)
{
    return series_peak(node_series(node, metric, uuid));
}

static double mean_of(const struct node *node, enum metric_id metric, const char *uuid)
{
    return series_mean(node_series(node, metric, uuid));
}

static double mean_power(const struct node *node, enum metric_id metric, const char *uuid)
{
    (void)metric;
    return gpu_mean_watts(node, uuid);
}

/* A mean from the energy counter can exceed every reading. */
static double peak_power(const struct node *node, enum metric_id metric, const char *uuid)
{
    return fmax(gpu_peak(node, metric, uuid), gpu_mean_watts(node, uuid));
}

bool gpu_has(const struct node *node, const char *uuid, const char *field)
{
    return json_true_at(records_get(node->records, RECORD_GPU, uuid), field);
}

struct figure gpu_reading(const struct node *node, const char *uuid, double value)
{
    return quality_of_reading(node, json_text_at(records_get(node->records, RECORD_GPU, uuid), "sensor", ""), uuid,
                              value);
}

double gpu_smaller_card_gib(double peak_bytes, double total_bytes)
{
    static const double cards[] = {8, 12, 16, 24, 48, 80, 140};
    for (size_t i = 0; i < COUNT_OF(cards) && cards[i] * GIB < 0.85 * total_bytes; i++)
        if (cards[i] * GIB >= GPU_MEMORY_HEADROOM * peak_bytes)
            return cards[i];
    return NAN;
}

static void put_use(struct section gpu, const struct node *node, const char *uuid)
{
    enum gpu_use use = gpu_use_by_job(node, uuid);
    json_put(gpu.object, "used_by_job", use == GPU_USE_UNKNOWN ? json_null() : json_boolean(use == GPU_USED));
    struct figure memory = gpu_reading(node, uuid, gpu_peak(node, METRIC_GPU_JOB_MEMORY, uuid));
    if (use == GPU_USE_UNKNOWN) {
        if (memory.quality == QUALITY_MEASURED)
            memory = figure_unavailable("the driver does not show whose work is on this GPU, as happens in containers");
        section_qualify(gpu, "used_by_job", QUALITY_UNAVAILABLE, figure_reason(memory));
        memory = figure_unavailable("%s", figure_reason(memory));
    }
    if (use == GPU_USED && memory.value == 0)
        memory = gpu_reading(node, uuid, NAN);
    section_put(gpu, "job_peak_memory_bytes", memory);
    double others = gpu_peak(node, METRIC_GPU_OTHER_PROCESSES, uuid);
    bool others_worked = mean_of(node, METRIC_GPU_OTHER_UTILIZATION, uuid) > GPU_IDLE_PERCENT;
    json_put(gpu.object, "used_by_others", isnan(others) ? json_null() : json_boolean(others > 0 || others_worked));
}

static struct figure qualify(const struct node *node, const char *uuid, enum metric_id metric, struct figure figure)
{
    bool is_use = metric == METRIC_GPU_UTILIZATION, is_memory = metric == METRIC_GPU_MEMORY;
    if ((is_use || is_memory) && gpu_has(node, uuid, "is_read_through_clients"))
        figure = figure_label(figure, QUALITY_ESTIMATED, "the driver has no figure for the whole GPU, so it is %s",
                              is_use ? "the engine time of the processes that could be read, or else the time out of "
                                       "the idle state"
                                     : "the sum over the processes that could be read");
    if (metric == METRIC_GPU_POWER && gpu_has(node, uuid, "integrated"))
        return gpu_joules(node, uuid);
    if (metric == METRIC_GPU_POWER && gpu_has(node, uuid, "meters_only_the_chip"))
        figure = figure_label(figure, QUALITY_PARTIAL, GPU_ONLY_THE_CHIP);
    if (metric == METRIC_GPU_POWER && gpu_has(node, uuid, "shares_its_meter"))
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

static void put_identity(struct section gpu, const struct node *node, const char *uuid, const json_t *record)
{
    /* A log may name its GPUs by index alone. A GPU that is known by its address has the UUID, if any, in a field. */
    const char *own_uuid = json_object_get(record, "uuid") ? json_text_at(record, "uuid", NULL) : uuid;
    json_put_text(gpu.object, "host", node->host);
    json_put_number(gpu.object, "index", json_number_at(record, "index"));
    json_put_text(gpu.object, "uuid", json_true_at(record, "uuid_unknown") ? NULL : own_uuid);
    json_put_text(gpu.object, "name", json_text_at(record, "name", NULL));
    json_put_text(gpu.object, "vendor", json_text_at(record, "vendor", GPU_FIRST_VENDOR));
    json_put_text(gpu.object, "pci_bus_id", json_text_at(record, "pci_bus_id", NULL));
    json_put(gpu.object, "shares_system_memory", json_deep_copy(json_object_get(record, "shares_system_memory")));
}

static void put_gpu(struct section gpu, const struct node *node, const char *uuid, const json_t *record)
{
    static const struct {
        const char *key;
        enum metric_id metric;
        double (*statistic)(const struct node *, enum metric_id, const char *);
        double scale;
    } figures[] = {
        {"mean_utilization_percent", METRIC_GPU_UTILIZATION, mean_of, 1},
        {"peak_utilization_percent", METRIC_GPU_UTILIZATION, gpu_peak, 1},
        {"mean_memory_activity_percent", METRIC_GPU_MEMORY_ACTIVITY, mean_of, 1},
        {"peak_memory_bytes", METRIC_GPU_MEMORY, gpu_peak, 1},
        {"mean_watts", METRIC_GPU_POWER, mean_power, 1},
        {"peak_watts", METRIC_GPU_POWER, peak_power, 1},
        {"power_limit_watts", METRIC_GPU_POWER_LIMIT, gpu_peak, 1},
        {"mean_temperature_celsius", METRIC_GPU_TEMPERATURE, mean_of, 1},
        {"peak_temperature_celsius", METRIC_GPU_TEMPERATURE, gpu_peak, 1},
        {"mean_clock_hertz", METRIC_GPU_CLOCK, mean_of, 1},
        {"throttled_by_power_percent", METRIC_GPU_POWER_THROTTLED, mean_of, 100},
        {"throttled_by_heat_percent", METRIC_GPU_THERMAL_THROTTLED, mean_of, 100},
        {"throttled_by_hardware_percent", METRIC_GPU_HARDWARE_THROTTLED, mean_of, 100},
    };
    put_identity(gpu, node, uuid, record);
    put_use(gpu, node, uuid);
    section_put(gpu, "memory_total_bytes",
                figure_or(json_number_at(record, "memory_total_bytes"),
                          node->source ? "the log does not have it"
                                       : "the driver does not report it, as when the GPU shares the system's memory"));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double value = figures[i].statistic(node, figures[i].metric, uuid) * figures[i].scale;
        section_put(gpu, figures[i].key, qualify(node, uuid, figures[i].metric, gpu_reading(node, uuid, value)));
    }
    section_put(gpu, "default_power_limit_watts",
                gpu_reading(node, uuid, json_number_at(record, "default_power_limit_watts")));
    section_put(gpu, "joules", gpu_joules(node, uuid));
    gpu_details_put(gpu, node, uuid, record);
}

struct figure gpu_trust_list(const struct node *node, struct figure figure)
{
    static const char *const sensors[] = {"nvidia", "amd_gpu", "intel_gpu"};
    for (size_t i = 0; i < COUNT_OF(sensors); i++) {
        const char *uuid;
        json_t *record;
        bool has_listed = false;
        json_object_foreach (records_of(node->records, RECORD_GPU), uuid, record)
            has_listed |= text_equal(json_text_at(record, "sensor", ""), sensors[i]);
        if (!has_listed || (i == 0 && records_get(node->records, RECORD_TROUBLE, "nvidia/unopened")))
            figure = quality_of_sensor(node, sensors[i], "unopened", figure);
    }
    return figure;
}

void gpu_figures_put(struct section root, const struct node *node)
{
    void *cursor = NULL;
    const json_t *record;
    for (const char *uuid; (uuid = gpu_next(node, &cursor, &record));)
        put_gpu(section_append(root, "gpus"), node, uuid, record);
    struct figure list = gpu_trust_list(node, figure_measured(0));
    if (list.quality != QUALITY_MEASURED)
        section_qualify(root, "gpus", list.quality, figure_reason(list));
}
