#include "model/regions.h"

#include "base/text.h"

#include <math.h>

void regions_watch(struct regions *regions, const struct series *series)
{
    enum metric_id metric = series->metric;
    const char *unit = metric_table[metric].unit;
    if (metric == METRIC_REGION_SECONDS)
        *ARRAY_PUSH(regions->all) = (struct region){.seconds = series};
    else if (metric == METRIC_JOB_CPU || metric == METRIC_JOB_MEMORY || metric == METRIC_GPU_UTILIZATION ||
             metric == METRIC_GPU_POWER || text_equal(unit, "J"))
        *ARRAY_PUSH(regions->watched) = (struct watched_series){series};
    ARRAY_EACH (region, regions->all)
        if (metric == METRIC_REGION_OPEN && text_equal(region->seconds->entity, series->entity))
            region->open = series;
}

static void share_out(struct regions *regions, struct region *region, double seconds, double interval)
{
    bool is_open = series_total(region->open) > 0;
    ARRAY_RESERVE(region->portions, regions->watched.count);
    region->portions.count = regions->watched.count;
    region->weighted_interval += seconds * interval;
    for (size_t i = 0; i < regions->watched.count; i++) {
        const struct series *series = regions->watched.items[i].series;
        struct portion *portion = &region->portions.items[i];
        if (!series->count || series->last_time < regions->settled_time - series->longest_step)
            continue;
        portion->seconds += seconds;
        if (metric_table[series->metric].kind == METRIC_COUNTER) {
            portion->amount +=
                (series->last_value - regions->watched.items[i].settled_value) * fmin(seconds / interval, 1);
        } else {
            portion->amount += series->last_value * seconds;
            portion->nearby_peak = fmax(portion->nearby_peak, series->last_value);
            portion->peak = fmax(portion->peak, is_open ? series->last_value : 0);
        }
    }
}

void regions_settle(struct regions *regions, double time)
{
    double interval = time - regions->settled_time;
    ARRAY_EACH (region, regions->all) {
        double seconds = region->seconds->last_value - region->settled_seconds;
        if (seconds > 0 && interval > 0)
            share_out(regions, region, seconds, interval);
        region->settled_seconds = region->seconds->last_value;
    }
    ARRAY_EACH (watched, regions->watched)
        watched->settled_value = watched->series->last_value;
    regions->settled_time = time;
}

const struct portion *region_portion(const struct regions *regions, const struct region *region,
                                     const struct series *series)
{
    for (size_t i = 0; i < region->portions.count; i++)
        if (regions->watched.items[i].series == series && region->portions.items[i].seconds > 0)
            return &region->portions.items[i];
    return NULL;
}

void regions_free(struct regions *regions)
{
    ARRAY_EACH (region, regions->all)
        free(region->portions.items);
    free(regions->all.items);
    free(regions->watched.items);
}
