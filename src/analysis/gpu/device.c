#include "analysis/gpu/device.h"

#include "analysis/quality.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

#include <math.h>

static const char *const gpu_sensors[] = {GPU_SENSOR_NAMES, NULL};

double gpu_peak(const struct node *node, enum metric_id metric, const char *uuid)
{
    return series_peak(node_series(node, metric, uuid));
}

struct figure gpu_reading(const struct node *node, const char *uuid, double value)
{
    return quality_of_reading(node, text_or(gpu_record_of(node, uuid)->sensor, ""), uuid, value);
}

enum metric_id gpu_meter(const struct node *node, const char *uuid)
{
    const struct series *counter = node_series(node, METRIC_GPU_ENERGY, uuid);
    const struct series *power = node_series(node, METRIC_GPU_POWER, uuid);
    if (!(series_total(counter) > 0))
        return METRIC_GPU_POWER;
    if (!gpu_record_of(node, uuid)->energy_counter_is_unproven)
        return METRIC_GPU_ENERGY;
    if (!power)
        return METRIC_GPU_POWER;
    double ratio = series_between(counter, 0, power->last_time).mean / series_mean(power);
    return fabs(ratio - 1) <= GPU_METERS_TOLERANCE ? METRIC_GPU_ENERGY : METRIC_GPU_POWER;
}

double gpu_board_share(const struct node *node, const char *uuid)
{
    double share = 0;
    ARRAY_EACH (slice, gpu_record_of(node, uuid)->mig_slices)
        share += slice->visible ? slice->share : 0;
    return share > 0 ? fmin(share, 1) : 1;
}

double gpu_smaller_card_gib(double peak_bytes, double total_bytes)
{
    static const double cards[] = {8, 12, 16, 24, 48, 80, 140};
    for (size_t i = 0; i < COUNT_OF(cards) && cards[i] * GIB < 0.85 * total_bytes; i++)
        if (cards[i] * GIB >= GPU_MEMORY_HEADROOM * peak_bytes)
            return cards[i];
    return NAN;
}

struct figure gpu_list_quality(const struct node *node)
{
    struct figure list = figure_measured(0);
    for (const char *const *sensor = gpu_sensors; *sensor; sensor++) {
        bool has_listed = false, lacks_one = false;
        ARRAY_EACH (gpu, node->records.of.gpu)
            has_listed |= text_equal(gpu->sensor, *sensor);
        ARRAY_EACH (trouble, node->records.of.trouble)
            lacks_one |= text_equal(trouble->sensor, *sensor) && text_equal(trouble->entity, ENTITY_UNOPENED_GPU);
        if (!has_listed || lacks_one)
            list = quality_of_sensor(node, *sensor, ENTITY_UNOPENED_GPU, list);
    }
    return list;
}

const char *gpu_why_excluded(const struct node *node)
{
    ARRAY_EACH (sensor, node->records.of.sensor)
        if (sensor->state == SENSOR_EXCLUDED && text_is_one_of(sensor->id, gpu_sensors))
            return text_or(sensor->reason, "");
    return NULL;
}
