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
             metric == METRIC_GPU_POWER || metric == METRIC_CPU_BUSY || metric == METRIC_GPU_JOB_PROCESSES ||
             metric == METRIC_GPU_OTHER_PROCESSES || text_equal(unit, "J"))
        *ARRAY_PUSH(regions->watched) = (struct watched_series){series};
    ARRAY_EACH (region, regions->all)
        if (metric == METRIC_REGION_OPEN && text_equal(region->seconds->entity, series->entity))
            region->open = series;
}

/* A counter's rise or a gauge's level in the latest sample. A NULL entity matches any. */
static double latest(const struct regions *regions, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (watched, regions->watched)
        if (watched->series->metric == metric && (!entity || text_equal(watched->series->entity, entity)))
            return watched->series->last_value -
                   (metric_table[metric].kind == METRIC_COUNTER ? watched->settled_value : 0);
    return 0;
}

/* By the rules that give the job its share of the whole run. */
static void weigh_meters(struct regions *regions, double interval)
{
    double cpu = latest(regions, METRIC_JOB_CPU, NULL),
           cpu_share = cpu / fmax(fmax(latest(regions, METRIC_CPU_BUSY, NULL), cpu), interval);
    ARRAY_EACH (watched, regions->watched) {
        const struct series *series = watched->series;
        double rise = series->metric == METRIC_GPU_POWER ? series->last_value * interval
                                                         : series->last_value - watched->settled_value;
        double share = cpu_share;
        if (series->metric == METRIC_GPU_POWER || series->metric == METRIC_GPU_ENERGY) {
            double own = latest(regions, METRIC_GPU_JOB_PROCESSES, series->entity);
            share = own / fmax(own + latest(regions, METRIC_GPU_OTHER_PROCESSES, series->entity), 1);
        }
        watched->own_rise = rise * share;
        watched->own_total += watched->own_rise;
    }
}

static void share_out(struct regions *regions, struct region *region, double seconds, double interval)
{
    bool is_open = series_total(region->open) > 0;
    ARRAY_RESERVE(region->portions, regions->watched.count);
    region->portions.count = regions->watched.count;
    region->weighted_interval += seconds * interval;
    region->smeared_seconds += fmax(fmin(seconds, interval - seconds), 0);
    for (size_t i = 0; i < regions->watched.count; i++) {
        const struct series *series = regions->watched.items[i].series;
        struct portion *portion = &region->portions.items[i];
        if (!series->count || series->last_time < regions->settled_time - series->longest_step)
            continue;
        portion->seconds += seconds;
        portion->own_amount += regions->watched.items[i].own_rise * fmin(seconds / interval, 1);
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
    if (interval > 0)
        weigh_meters(regions, interval);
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
