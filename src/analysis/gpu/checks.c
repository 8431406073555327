#include "analysis/gpu/checks.h"

#include "analysis/gpu/device.h"
#include "base/units.h"

#include <math.h>

#define MIN_READINGS 20
#define TELLING_DEGREES 10
#define TELLING_UTILIZATION 50
#define TELLING_WATTS 100
/* Energy counters step about every 0.1 s. */
#define FROZEN_COUNTER_SECONDS 1.0
/* Newer cards give the mean power of the last second. */
#define POWER_LAG_SECONDS 1.0
#define TELLING_POWER_SHARE 0.4

static double range_of(const struct series *series)
{
    return series ? series->maximum - series->minimum : NAN;
}

static bool never_changes(const struct series *series)
{
    return series && series->count >= MIN_READINGS && range_of(series) == 0;
}

struct span {
    double from, to;
    double value;
};

/* Finds the longest time in which every reading was the same. */
static struct span longest_standstill(const struct series *series)
{
    struct span longest = {0}, current = {0, 0, NAN};
    for (size_t i = 0; series && i < series->buckets.count; i++) {
        const struct bucket *bucket = &series->buckets.items[i];
        double start = (double)i * series->bucket_seconds;
        if (bucket->seconds <= 0)
            continue;
        if (bucket->minimum != bucket->maximum || bucket->minimum != current.value)
            current = (struct span){start, start, bucket->minimum == bucket->maximum ? bucket->minimum : NAN};
        current.to = start + series->bucket_seconds;
        if (current.to - current.from > longest.to - longest.from)
            longest = current;
    }
    return longest;
}

static struct figure check_power(const struct node *node, const char *uuid, struct figure figure)
{
    const struct series *power = node_series(node, METRIC_GPU_POWER, uuid);
    const struct series *heat = node_series(node, METRIC_GPU_TEMPERATURE, uuid);
    double limit = series_peak(node_series(node, METRIC_GPU_POWER_LIMIT, uuid));
    struct span still = longest_standstill(power);
    double seconds = still.to - still.from, margin = seconds / 20;
    if (seconds >= node->seconds / 4 && seconds / node->seconds * (double)node->samples >= MIN_READINGS) {
        struct stats use =
            series_between(node_series(node, METRIC_GPU_UTILIZATION, uuid), still.from + margin, still.to - margin);
        /* Only a rise tells: an idle card cools at a power that rounds to one number. */
        double cold = series_between(heat, still.from, still.from + margin).minimum;
        double hot = series_between(heat, still.from + margin, still.to).maximum;
        if (hot - cold >= TELLING_DEGREES)
            return figure_label(figure, QUALITY_SUSPECT,
                                "power reads %g W for %s, while the card heats from %.0f to %.0f °C", still.value,
                                format_duration(seconds).text, cold, hot);
        if (use.maximum - use.minimum >= TELLING_UTILIZATION)
            return figure_label(figure, QUALITY_SUSPECT, "power reads %g W for %s, while use spans %.0f%% to %.0f%%",
                                still.value, format_duration(seconds).text, use.minimum, use.maximum);
    }
    /* Short peaks above the limit are real. */
    if (limit > 0 && series_mean(power) > 1.5 * limit)
        return figure_label(figure, QUALITY_SUSPECT, "power averages %.0f W, on a board that is limited to %.0f W",
                            series_mean(power), limit);
    return figure;
}

static struct figure check_utilization(const struct node *node, const char *uuid, struct figure figure)
{
    const struct series *use = node_series(node, METRIC_GPU_UTILIZATION, uuid);
    const struct series *power = node_series(node, METRIC_GPU_POWER, uuid);
    double limit = series_peak(node_series(node, METRIC_GPU_POWER_LIMIT, uuid)), watts = series_mean(power);
    bool works_hard =
        limit > 0 ? watts > 0.6 * limit && watts <= 1.5 * limit : power && watts - power->minimum > TELLING_WATTS;
    /* The power is the whole board's, but the use may be only of the job's slices or of the processes in sight. */
    bool sees_all = gpu_board_share(node, uuid) == 1 && !gpu_record_of(node, uuid)->is_read_through_clients;
    if (never_changes(use) && use->maximum == 0 && works_hard && sees_all)
        return figure_label(figure, QUALITY_SUSPECT,
                            "use reads 0%% throughout, while the board draws %.0f W on average", watts);
    return figure;
}

static struct figure check_memory(const struct node *node, const char *uuid, struct figure figure)
{
    double peak = series_peak(node_series(node, METRIC_GPU_MEMORY, uuid));
    double total = gpu_record_of(node, uuid)->memory_total_bytes;
    if (peak > 1.01 * total)
        return figure_label(figure, QUALITY_SUSPECT, "memory in use reads %s, on a card of %s", format_bytes(peak).text,
                            format_bytes(total).text);
    return figure;
}

/* Power readings are snapshots, so the more they vary and the fewer they are, the more they may differ. */
static struct figure compare_with_power(const struct node *node, const char *uuid, struct figure figure)
{
    const struct series *power = node_series(node, METRIC_GPU_POWER, uuid);
    if (!power || power->covered_seconds < GPU_SHORTEST_COMPARED_SECONDS ||
        gpu_is_suspect(node, uuid, METRIC_GPU_POWER))
        return figure;
    struct stats counted = series_between(node_series(node, METRIC_GPU_ENERGY, uuid),
                                          power->last_time - power->covered_seconds, power->last_time);
    double watts = series_mean(power), seconds = power->covered_seconds;
    double tolerance =
        GPU_METERS_TOLERANCE * watts + range_of(power) * (POWER_LAG_SECONDS / seconds + 1 / sqrt((double)power->count));
    if (fabs(counted.mean - watts) > tolerance)
        return figure_label(
            figure, QUALITY_SUSPECT,
            "the energy counter gives %.0f J, while the power readings average %.0f W, which makes %.0f J",
            series_total(node_series(node, METRIC_GPU_ENERGY, uuid)), watts, watts * node->seconds);
    return figure;
}

static struct figure check_energy(const struct node *node, const char *uuid, struct figure figure)
{
    const struct series *counter = node_series(node, METRIC_GPU_ENERGY, uuid);
    double watts = series_mean(node_series(node, METRIC_GPU_POWER, uuid));
    if (series_total(counter) == 0 && counter->last_time - counter->first_time >= FROZEN_COUNTER_SECONDS && watts > 0 &&
        !gpu_record_of(node, uuid)->energy_counter_is_unproven)
        return figure_label(figure, QUALITY_SUSPECT, "the energy counter stands still, while the board draws %.0f W",
                            watts);
    bool is_in_use = series_total(counter) > 0 && gpu_meter(node, uuid) == METRIC_GPU_ENERGY;
    return is_in_use ? compare_with_power(node, uuid, figure) : figure;
}

/* Any running kernel has at least one multiprocessor, so the counters cannot stay at zero while the card works hard. */
static struct figure check_counters(const struct node *node, const char *uuid, struct figure figure)
{
    struct span still = longest_standstill(node_series(node, METRIC_GPU_SM_ACTIVITY, uuid));
    if (still.value != 0 || still.to - still.from < fmax(node->seconds / 4, 2) || gpu_board_share(node, uuid) < 1)
        return figure;
    double use = series_between(node_series(node, METRIC_GPU_UTILIZATION, uuid), still.from, still.to).mean;
    double watts = series_between(node_series(node, METRIC_GPU_POWER, uuid), still.from, still.to).mean;
    if (use >= TELLING_UTILIZATION &&
        !(watts < TELLING_POWER_SHARE * series_peak(node_series(node, METRIC_GPU_POWER_LIMIT, uuid))))
        return figure_label(figure, QUALITY_SUSPECT,
                            "the performance counters read 0 for %s, while the GPU is %.0f%% busy",
                            format_duration(still.to - still.from).text, use);
    return figure;
}

struct figure gpu_check(const struct node *node, const char *uuid, enum metric_id metric, struct figure figure)
{
    switch (metric) {
    case METRIC_GPU_POWER:
        return check_power(node, uuid, figure);
    case METRIC_GPU_UTILIZATION:
        return check_utilization(node, uuid, figure);
    case METRIC_GPU_MEMORY:
        return check_memory(node, uuid, figure);
    case METRIC_GPU_ENERGY:
        return check_energy(node, uuid, figure);
    case METRIC_GPU_SM_ACTIVITY:
    case METRIC_GPU_SM_OCCUPANCY:
    case METRIC_GPU_TENSOR_ACTIVITY:
    case METRIC_GPU_BANDWIDTH:
        return check_counters(node, uuid, figure);
    default:
        return figure;
    }
}

bool gpu_is_suspect(const struct node *node, const char *uuid, enum metric_id metric)
{
    return gpu_check(node, uuid, metric, figure_measured(0)).quality == QUALITY_SUSPECT;
}
