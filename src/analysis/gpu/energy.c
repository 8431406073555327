#include "analysis/gpu/energy.h"

#include "analysis/gpu/checks.h"

#include <math.h>

#define TOLERATED_GAP_SHARE 0.01

static bool has_slept(const struct node *node, const char *uuid)
{
    return series_peak(node_series(node, METRIC_GPU_ASLEEP, uuid)) > 0;
}

static bool starts_late(const struct node *node, const struct series *counter)
{
    return counter->first_time > TOLERATED_GAP_SHARE * node->seconds;
}

static bool ends_early(const struct node *node, const struct series *counter)
{
    return counter->last_time < (1 - TOLERATED_GAP_SHARE) * node->seconds;
}

static struct figure from_counter(const struct node *node, const char *uuid, const struct series *counter)
{
    struct figure joules = gpu_reading(node, uuid, series_total(counter));
    if ((starts_late(node, counter) || ends_early(node, counter)) && has_slept(node, uuid))
        return figure_label(joules, QUALITY_PARTIAL, "for a time " GPU_SLEPT);
    if (starts_late(node, counter))
        return figure_label(joules, QUALITY_PARTIAL, "the driver first answered %.1f s into the run",
                            counter->first_time);
    if (ends_early(node, counter))
        return figure_label(joules, QUALITY_PARTIAL, "the GPU's energy counter was last read %.1f s into the run",
                            counter->last_time);
    if (gpu_record_of(node, uuid)->meters_only_the_chip)
        return figure_label(joules, QUALITY_PARTIAL, GPU_ONLY_THE_CHIP);
    if (gpu_record_of(node, uuid)->shares_its_meter)
        return figure_label(joules, QUALITY_ESTIMATED, GPU_SHARED_METER);
    if (node->seconds < SHORTEST_METERED_SECONDS)
        return figure_label(joules, QUALITY_ESTIMATED, "the job lasted only a few steps of the GPU's energy counter");
    return joules;
}

static struct figure from_power(const struct node *node, const char *uuid, const struct series *power,
                                const struct series *counter)
{
    /* The last reading stands for the rest of the run only if the next was not yet due. */
    double rest = node->seconds - power->last_time;
    double joules = power->integral + (rest > 0 && rest <= power->longest_step ? power->last_value * rest : 0);
    struct figure figure =
        figure_label(gpu_reading(node, uuid, joules), QUALITY_ESTIMATED, "summed from power readings, because %s",
                     !counter                    ? "there is no energy counter"
                     : series_total(counter) > 0 ? "the energy counter disagrees with them"
                                                 : "the energy counter did not move");
    if (has_slept(node, uuid))
        figure = figure_label(figure, QUALITY_PARTIAL, "for a time " GPU_SLEPT);
    if (power->covered_seconds < 0.9 * (node->source ? node->seconds : power->last_time))
        figure = figure_label(figure, QUALITY_PARTIAL, "the power readings have gaps");
    return gpu_check(node, uuid, METRIC_GPU_POWER, figure);
}

struct figure gpu_joules(const struct node *node, const char *uuid)
{
    const struct series *counter = node_series(node, METRIC_GPU_ENERGY, uuid);
    const struct series *power = node_series(node, METRIC_GPU_POWER, uuid);
    if (gpu_record_of(node, uuid)->integrated)
        return figure_none("the GPU is part of the processor, whose meter includes it");
    if (gpu_meter(node, uuid) == METRIC_GPU_ENERGY)
        return gpu_check(node, uuid, METRIC_GPU_ENERGY, from_counter(node, uuid, counter));
    if (series_mean(power) > 0)
        return from_power(node, uuid, power, counter);
    if (counter && counter->count > 1 && node->seconds < SHORTEST_METERED_SECONDS)
        return figure_unavailable("the job's energy is below the meter's resolution");
    return has_slept(node, uuid) ? figure_unavailable(GPU_SLEPT) : gpu_reading(node, uuid, NAN);
}

static bool meters_are_comparable(const struct node *node, const char *uuid)
{
    return node->seconds >= GPU_SHORTEST_COMPARED_SECONDS && !gpu_is_suspect(node, uuid, METRIC_GPU_POWER) &&
           !gpu_is_suspect(node, uuid, METRIC_GPU_ENERGY);
}

double gpu_mean_watts(const struct node *node, const char *uuid)
{
    double read = series_mean(node_series(node, METRIC_GPU_POWER, uuid));
    if (gpu_meter(node, uuid) != METRIC_GPU_ENERGY || !meters_are_comparable(node, uuid))
        return read;
    const struct series *counter = node_series(node, METRIC_GPU_ENERGY, uuid);
    if (starts_late(node, counter) || ends_early(node, counter))
        return read;
    /* The counter also sees what lies between the readings, but is itself good only to one of its steps. */
    double counted = series_total(counter) / node->seconds;
    return fabs(counted - read) > counted * GPU_COUNTER_STEP_SECONDS / node->seconds ? counted : read;
}

double gpu_metered_seconds(const struct node *node, const char *uuid)
{
    double seconds = gpu_joules(node, uuid).value / gpu_mean_watts(node, uuid);
    bool has_one_mean = gpu_meter(node, uuid) == METRIC_GPU_POWER || meters_are_comparable(node, uuid);
    return has_one_mean && isfinite(seconds) && seconds > 0 ? fmin(seconds, node->seconds) : node->seconds;
}
