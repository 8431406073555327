#include "analysis/meters.h"

#include "analysis/gpu/energy.h"
#include "analysis/quality.h"
#include "base/units.h"
#include "model/combined.h"
#include "model/names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define FROZEN_AFTER_SECONDS 1.0
/* A power meter that averages over seconds lags behind its parts. */
#define MIN_SHARE_OF_PARTS 0.9
#define TOLERATED_AVERAGING_SECONDS 2.0

struct sensor_name {
    char text[32];
};

/* A meter's entity is "SENSOR/NAME", or for powercap the name alone. */
static struct sensor_name sensor_of(const struct series *meter)
{
    struct sensor_name name = {SENSOR_NAME_RAPL};
    const char *slash = strchr(meter->entity, '/');
    if (slash)
        snprintf(name.text, sizeof(name.text), "%.*s", (int)(slash - meter->entity), meter->entity);
    return name;
}

static bool covers_parts(enum metric_id metric)
{
    return metric == METRIC_NODE_ENERGY || metric == METRIC_MODULE_ENERGY;
}

static bool sums_power(const struct node *node, const struct series *meter)
{
    return RECORD_GET(&node->records, meter, sensor_of(meter).text)->sums_power;
}

/* Where readings come fast, the last of them are not yet part of a rate. */
static double seconds_with_readings(const struct series *meter)
{
    return meter->covered_seconds + meter->last_time - meter->rate_time;
}

/* Unlike a counter, such a sum lacks the time without readings. */
static struct figure energy_from_power(const struct node *node, const struct series *meter)
{
    const char *name = strchr(meter->entity, '/');
    struct figure joules =
        quality_of_reading(node, sensor_of(meter).text, meter->entity, meter->count > 1 ? series_total(meter) : NAN);
    double seconds = seconds_with_readings(meter);
    if (seconds < 0.99 * node->seconds)
        joules = figure_label(joules, QUALITY_PARTIAL, "its readings cover only %s of the %s",
                              format_duration(seconds).text, format_duration(node->seconds).text);
    return figure_label(joules, QUALITY_ESTIMATED, "summed from power readings of %s", name ? name + 1 : meter->entity);
}

static struct figure energy_of_meter(const struct node *node, const struct series *meter)
{
    if (sums_power(node, meter))
        return energy_from_power(node, meter);
    double averaging = RECORD_GET(&node->records, meter, sensor_of(meter).text)->averaging_seconds;
    if (averaging > fmax(node->seconds / 2, TOLERATED_AVERAGING_SECONDS))
        return figure_unavailable("the power meter averages over %s, which is too long for this run",
                                  format_duration(averaging).text);
    struct figure joules = quality_of_reading(node, sensor_of(meter).text, meter->entity, series_total(meter));
    if (joules.value == 0 && meter->last_time - meter->first_time >= FROZEN_AFTER_SECONDS) {
        joules = figure_unavailable("the energy counter of %s did not move", meter->entity);
        joules.quality = QUALITY_SUSPECT;
    } else if (joules.value == 0) {
        joules = quality_of_sensor(node, sensor_of(meter).text, meter->entity,
                                   figure_unavailable("the job's energy is below the meter's resolution"));
    } else if (meter->last_time < 0.99 * node->seconds) {
        joules = figure_label(joules, QUALITY_PARTIAL, "the energy counter of %s stopped answering", meter->entity);
    } else if (covers_parts(meter->metric) && node->seconds < SHORTEST_METERED_SECONDS) {
        joules = figure_label(joules, QUALITY_ESTIMATED, "the job lasted only a few steps of the node's meter");
    }
    return joules;
}

static struct figure why_there_is_none(const struct node *node, enum metric_id metric)
{
    if (RECORD_FIRST(&node->records, meter)->sums_power)
        return figure_unavailable("the log has no rail that feeds just this");
    if (node->source)
        return figure_unavailable(node->kind == JOB_MACHINE ? "the file has no such meter"
                                                            : "the log covers only the GPUs");
    enum sensor_state cray = RECORD_GET(&node->records, sensor, SENSOR_NAME_CRAY)->state;
    const char *sensor = covers_parts(metric) ? SENSOR_NAME_ACPI : SENSOR_NAME_RAPL;
    if (metric == METRIC_NODE_ENERGY && cray != SENSOR_ABSENT && cray != SENSOR_STATE_UNKNOWN)
        sensor = SENSOR_NAME_CRAY;
    if (RECORD_GET(&node->records, sensor, sensor)->exists)
        return quality_of_reading(node, sensor, NULL, NAN);
    return quality_of_sensor(node, TROUBLE_RECORDER, NULL,
                             quality_of_sensor(node, sensor, "", figure_unavailable("this machine has no such meter")));
}

struct figure meters_joules(const struct node *node, enum metric_id metric)
{
    struct figure total = figure_none("");
    size_t cursor = 0;
    for (const struct series *meter; (meter = node_next_series(node, metric, &cursor));)
        total = figure_add(total, energy_of_meter(node, meter));
    return total.empty ? why_there_is_none(node, metric) : total;
}

double meters_seconds(const struct node *node, enum metric_id metric)
{
    double seconds = 0;
    size_t cursor = 0;
    for (const struct series *meter; (meter = node_next_series(node, metric, &cursor));)
        if (figure_known(energy_of_meter(node, meter)))
            seconds = fmax(seconds, sums_power(node, meter) ? seconds_with_readings(meter) : node->seconds);
    return seconds;
}

static double known_joules(const struct node *node, enum metric_id metric)
{
    return fmax(meters_joules(node, metric).value, 0);
}

struct parts {
    double host_joules, gpu_joules;
    double metered_gpus;
};

static struct parts parts_of(const struct node *node)
{
    struct parts parts = {known_joules(node, METRIC_CPU_ENERGY) + known_joules(node, METRIC_DRAM_ENERGY)};
    GPU_EACH (gpu, node) {
        struct figure joules = gpu_joules(node, gpu->id);
        parts.gpu_joules += fmax(joules.value, 0);
        parts.metered_gpus += figure_known(joules);
    }
    return parts;
}

bool meters_find_whole(const struct node *node, struct whole_meter *whole)
{
    static const enum metric_id widest_first[] = {METRIC_NODE_ENERGY, METRIC_MODULE_ENERGY};
    for (size_t i = 0; i < COUNT_OF(widest_first); i++) {
        if (!node_series(node, widest_first[i], NULL))
            continue;
        struct parts parts = parts_of(node);
        *whole = (struct whole_meter){widest_first[i], meters_joules(node, widest_first[i])};
        if (!(whole->joules.value >= parts.host_joules + parts.gpu_joules))
            continue;
        const struct series *meter = node_series(node, widest_first[i], NULL);
        whole->logged_seconds = sums_power(node, meter) ? seconds_with_readings(meter) : 0;
        double accelerators = known_joules(node, METRIC_ACCELERATOR_ENERGY);
        double gpus = fmax((double)node->records.of.gpu.count, RECORD_FIRST(&node->records, meter)->gpus);
        whole->rest_joules = fmax(whole->joules.value - parts.host_joules - fmax(parts.gpu_joules, accelerators), 0);
        whole->rest_holds_gpus = accelerators == 0 && gpus > parts.metered_gpus;
        return true;
    }
    return false;
}

struct figure meters_checked_whole(const struct node *node, enum metric_id metric)
{
    struct figure joules = meters_joules(node, metric);
    if (!figure_known(joules))
        return joules;
    struct parts parts = parts_of(node);
    if (joules.value >= MIN_SHARE_OF_PARTS * (parts.host_joules + parts.gpu_joules))
        return joules;
    return figure_label(joules, QUALITY_SUSPECT, "it is less than the parts that it should cover, which count instead");
}

static double watts_of(const struct node *node, enum metric_id metric, double from, double to)
{
    return fmax(node_sum_between(node, metric, from, to).mean, 0);
}

static double host_watts(const struct node *node, double from, double to)
{
    return watts_of(node, METRIC_CPU_ENERGY, from, to) + watts_of(node, METRIC_DRAM_ENERGY, from, to);
}

static double gpu_watts(const struct node *node, double from, double to)
{
    double watts = watts_of(node, METRIC_GPU_POWER, from, to);
    return watts > 0 ? watts : watts_of(node, METRIC_GPU_ENERGY, from, to);
}

static void add_power(struct series **watts, const struct node *node, enum metric_id metric)
{
    size_t cursor = 0;
    for (const struct series *meter; (meter = node_next_series(node, metric, &cursor));)
        combined_add(watts, meter, COMBINE_SUM);
}

struct series *meters_power(const struct node *node)
{
    struct series *watts = NULL;
    struct whole_meter whole;
    if (meters_find_whole(node, &whole)) {
        add_power(&watts, node, whole.metric);
        return watts;
    }
    add_power(&watts, node, METRIC_CPU_ENERGY);
    add_power(&watts, node, METRIC_DRAM_ENERGY);
    add_power(&watts, node,
              watts_of(node, METRIC_GPU_POWER, 0, node->seconds) > 0 ? METRIC_GPU_POWER : METRIC_GPU_ENERGY);
    return watts;
}

double meters_rest_watts(const struct node *node, const struct whole_meter *whole, double from, double to)
{
    return watts_of(node, whole->metric, from, to) - host_watts(node, from, to) -
           fmax(gpu_watts(node, from, to), watts_of(node, METRIC_ACCELERATOR_ENERGY, from, to));
}

static void add_sensor(struct name_list *sensors, const struct node *node, enum metric_id metric)
{
    struct sensor_name name = sensor_of(node_series(node, metric, NULL));
    name_list_add_once(sensors, name.text);
}

struct name_list meters_sensors(const struct node *node)
{
    static const enum metric_id parts[] = {METRIC_CPU_ENERGY, METRIC_DRAM_ENERGY};
    struct name_list sensors = {0};
    struct whole_meter whole;
    if (meters_find_whole(node, &whole))
        add_sensor(&sensors, node, whole.metric);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (figure_known(meters_joules(node, parts[i])))
            add_sensor(&sensors, node, parts[i]);
    return sensors;
}
