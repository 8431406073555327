#include "analysis/gpu_figures.h"

#include "analysis/gpu_checks.h"
#include "analysis/trust.h"
#include "base/json.h"
#include "model/records.h"

#include <math.h>

/* Energy counters step about every 0.1 s. */
#define SHORTEST_METERED_SECONDS 1.0
#define TOLERATED_GAP_SHARE 0.01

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

static double peak_of(const struct node *node, enum metric_id metric, const char *uuid)
{
    return series_peak(node_series(node, metric, uuid));
}

static double mean_of(const struct node *node, enum metric_id metric, const char *uuid)
{
    return series_mean(node_series(node, metric, uuid));
}

static struct figure trusted(const struct node *node, const char *uuid, double value)
{
    return trust_reading(node, json_text_at(records_get(node->records, RECORD_GPU, uuid), "sensor", ""), uuid, value);
}

enum gpu_use gpu_use_by_job(const struct node *node, const char *uuid)
{
    double own = peak_of(node, METRIC_GPU_JOB_PROCESSES, uuid);
    if (own > 0)
        return GPU_USED;
    if (node->kind == JOB_MACHINE)
        return GPU_USE_UNKNOWN;
    /* In a container the driver may list other pids, or none, while the job keeps the GPU busy. */
    bool work_is_explained = peak_of(node, METRIC_GPU_OTHER_PROCESSES, uuid) > 0 ||
                             peak_of(node, METRIC_GPU_UTILIZATION, uuid) <= GPU_IDLE_PERCENT;
    bool saw_all = trusted(node, uuid, own).quality == QUALITY_MEASURED || node->state != RUN_COMPLETE;
    return own == 0 && saw_all && peak_of(node, METRIC_GPU_UNKNOWN_PROCESSES, uuid) == 0 && work_is_explained
               ? GPU_UNUSED
               : GPU_USE_UNKNOWN;
}

struct figure gpu_joules(const struct node *node, const char *uuid)
{
    const struct series *counter = node_series(node, METRIC_GPU_ENERGY, uuid);
    const struct series *power = node_series(node, METRIC_GPU_POWER, uuid);
    if (series_total(counter) > 0) {
        struct figure joules = trusted(node, uuid, series_total(counter));
        if (counter->first_time > TOLERATED_GAP_SHARE * node->seconds)
            return figure_label(joules, QUALITY_PARTIAL, "the driver first answered %.1f s into the run",
                                counter->first_time);
        if (counter->last_time < (1 - TOLERATED_GAP_SHARE) * node->seconds)
            return figure_label(joules, QUALITY_PARTIAL, "the GPU's energy counter was last read %.1f s into the run",
                                counter->last_time);
        if (node->seconds < SHORTEST_METERED_SECONDS)
            return figure_label(joules, QUALITY_ESTIMATED,
                                "the job lasted only a few steps of the GPU's energy counter");
        return joules;
    }
    if (series_mean(power) > 0) {
        /* The last reading stands for the rest of the run only if the next was not yet due. */
        double rest = node->seconds - power->last_time;
        double joules = power->integral + (rest > 0 && rest <= power->longest_step ? power->last_value * rest : 0);
        struct figure figure =
            figure_label(trusted(node, uuid, joules), QUALITY_ESTIMATED, "summed from power readings, because %s",
                         counter ? "the energy counter did not move" : "there is no energy counter");
        if (power->covered_seconds < 0.9 * (node->source ? node->seconds : power->last_time))
            figure = figure_label(figure, QUALITY_PARTIAL, "the power readings have gaps");
        return gpu_check(node, uuid, METRIC_GPU_POWER, figure);
    }
    struct figure unknown = trusted(node, uuid, NAN);
    if (counter && counter->count > 1 && node->seconds < SHORTEST_METERED_SECONDS)
        return figure_unavailable("the job's energy is below the meter's resolution");
    return unknown;
}

static void put_use(struct section gpu, const struct node *node, const char *uuid)
{
    enum gpu_use use = gpu_use_by_job(node, uuid);
    json_put(gpu.object, "used_by_job", use == GPU_USE_UNKNOWN ? json_null() : json_boolean(use == GPU_USED));
    struct figure memory = trusted(node, uuid, peak_of(node, METRIC_GPU_JOB_MEMORY, uuid));
    if (use == GPU_USE_UNKNOWN) {
        if (memory.quality == QUALITY_MEASURED)
            memory = figure_unavailable("the driver does not show whose work is on this GPU, as happens in containers");
        section_qualify(gpu, "used_by_job", QUALITY_UNAVAILABLE, memory.reason);
        memory = figure_unavailable("%s", memory.reason);
    }
    section_put(gpu, "job_peak_memory_bytes", memory);
    double others = peak_of(node, METRIC_GPU_OTHER_PROCESSES, uuid);
    json_put(gpu.object, "used_by_others", isnan(others) ? json_null() : json_boolean(others > 0));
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
        {"peak_utilization_percent", METRIC_GPU_UTILIZATION, peak_of, 1},
        {"mean_memory_activity_percent", METRIC_GPU_MEMORY_ACTIVITY, mean_of, 1},
        {"peak_memory_bytes", METRIC_GPU_MEMORY, peak_of, 1},
        {"mean_watts", METRIC_GPU_POWER, mean_of, 1},
        {"peak_watts", METRIC_GPU_POWER, peak_of, 1},
        {"power_limit_watts", METRIC_GPU_POWER_LIMIT, peak_of, 1},
        {"mean_temperature_celsius", METRIC_GPU_TEMPERATURE, mean_of, 1},
        {"peak_temperature_celsius", METRIC_GPU_TEMPERATURE, peak_of, 1},
        {"mean_clock_hertz", METRIC_GPU_CLOCK, mean_of, 1},
        {"throttled_by_power_percent", METRIC_GPU_POWER_THROTTLED, mean_of, 100},
        {"throttled_by_heat_percent", METRIC_GPU_THERMAL_THROTTLED, mean_of, 100},
        {"throttled_by_hardware_percent", METRIC_GPU_HARDWARE_THROTTLED, mean_of, 100},
    };
    json_put_text(gpu.object, "host", node->host);
    json_put_number(gpu.object, "index", json_number_at(record, "index"));
    /* A log may name its GPUs by index alone. */
    json_put_text(gpu.object, "uuid", json_true_at(record, "uuid_unknown") ? NULL : uuid);
    json_put_text(gpu.object, "name", json_text_at(record, "name", NULL));
    json_put_text(gpu.object, "pci_bus_id", json_text_at(record, "pci_bus_id", NULL));
    put_use(gpu, node, uuid);
    section_put(gpu, "memory_total_bytes",
                figure_or(json_number_at(record, "memory_total_bytes"),
                          node->source ? "the log does not have it"
                                       : "the driver does not report it, as when the GPU shares the system's memory"));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double value = figures[i].statistic(node, figures[i].metric, uuid) * figures[i].scale;
        section_put(gpu, figures[i].key, gpu_check(node, uuid, figures[i].metric, trusted(node, uuid, value)));
    }
    section_put(gpu, "joules", gpu_joules(node, uuid));
}

void gpu_figures_put(struct section root, const struct node *node)
{
    void *cursor = NULL;
    const json_t *record;
    for (const char *uuid; (uuid = gpu_next(node, &cursor, &record));)
        put_gpu(section_append(root, "gpus"), node, uuid, record);
    /* The list itself may lack some. */
    struct figure list = trust_sensor(node, "nvidia", "unopened", figure_measured(0));
    if (list.quality != QUALITY_MEASURED &&
        (!records_of(node->records, RECORD_GPU) || records_get(node->records, RECORD_TROUBLE, "nvidia/unopened")))
        section_qualify(root, "gpus", list.quality, list.reason);
}
