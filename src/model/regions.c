#include "model/regions.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static bool is_gpu_meter(const struct series *series)
{
    return series->metric == METRIC_GPU_POWER || series->metric == METRIC_GPU_ENERGY;
}

static const struct watched_series *watched_of(const struct regions *regions, enum metric_id metric)
{
    ARRAY_EACH (watched, regions->watched)
        if (watched->series->metric == metric)
            return watched;
    return NULL;
}

static enum gpu_claim claim_of(enum metric_id metric)
{
    enum gpu_claim claim = 0;
    while (claim < CLAIM_COUNT && gpu_claim_metrics[claim] != metric)
        claim++;
    return claim;
}

static void link_gpu_claims(struct regions *regions)
{
    ARRAY_EACH (watched, regions->watched)
        ARRAY_EACH (claim, regions->gpu_claims)
            if (is_gpu_meter(watched->series) && text_equal((*claim)->entity, watched->series->entity))
                watched->claims[claim_of((*claim)->metric)] = *claim;
}

static void link_rank(struct region *region, const struct regions *regions, size_t place)
{
    const char *rank = regions->ranks.items[place].series->entity, *entity = region->seconds->entity;
    if (text_starts_with(entity, rank) && entity[strlen(rank)] == '/')
        region->rank = place + 1;
}

void regions_watch(struct regions *regions, const struct series *series)
{
    enum metric_id metric = series->metric;
    bool is_claim = claim_of(metric) < CLAIM_COUNT;
    if (metric == METRIC_REGION_SECONDS) {
        struct region *region = ARRAY_PUSH(regions->all);
        *region = (struct region){.seconds = series};
        for (size_t place = 0; place < regions->ranks.count; place++)
            link_rank(region, regions, place);
    } else if (metric == METRIC_REGION_OPEN) {
        /* The search starts at the end, where the match nearly always is. */
        size_t place = regions->all.count;
        while (place && !text_equal(regions->all.items[place - 1].seconds->entity, series->entity))
            place--;
        if (place)
            regions->all.items[place - 1].open = series;
    } else if (metric == METRIC_JOB_CPU) {
        *ARRAY_PUSH(regions->ranks) = (struct watched_series){series};
        ARRAY_EACH (region, regions->all)
            link_rank(region, regions, regions->ranks.count - 1);
    } else if (metric == METRIC_JOB_CPU_WAIT) {
        ARRAY_EACH (rank, regions->ranks)
            if (text_equal(rank->series->entity, series->entity))
                rank->wait = series;
    } else if (is_claim) {
        *ARRAY_PUSH(regions->gpu_claims) = series;
    } else if ((metric == METRIC_JOB_MEMORY && !watched_of(regions, metric)) || metric == METRIC_NODE_JOB_MEMORY ||
               metric == METRIC_GPU_UTILIZATION || metric == METRIC_GPU_POWER || metric == METRIC_CPU_BUSY ||
               text_equal(metric_table[metric].unit, "J")) {
        *ARRAY_PUSH(regions->watched) = (struct watched_series){series};
    }
    if (is_claim || is_gpu_meter(series))
        link_gpu_claims(regions);
}

/* Returns the rise in the latest sample. */
static double rise_of(const struct watched_series *watched)
{
    return watched ? watched->series->last_value - watched->settled_value : 0;
}

static double share_of_gpu_at(const struct watched_series *meter, double time)
{
    double claims[CLAIM_COUNT];
    for (int i = 0; i < CLAIM_COUNT; i++) {
        const struct series *series = meter->claims[i];
        claims[i] = series && series->last_time >= time - series->longest_step ? series_total(series) : NAN;
    }
    return fmax(share_of_gpu(claims, series_peak(meter->claims[CLAIM_OWN_PROCESSES]) > 0), 0);
}

static void weigh_meters(struct regions *regions, double interval)
{
    double cpu = 0;
    ARRAY_EACH (rank, regions->ranks)
        cpu += rise_of(rank);
    double cpu_share = share_of_cpus(cpu / interval, rise_of(watched_of(regions, METRIC_CPU_BUSY)) / interval);
    ARRAY_EACH (watched, regions->watched) {
        const struct series *series = watched->series;
        double rise = series->metric == METRIC_GPU_POWER ? series->last_value * interval : rise_of(watched);
        watched->own_rise = rise * (is_gpu_meter(series) ? share_of_gpu_at(watched, regions->settled_time) : cpu_share);
        watched->own_total += watched->own_rise;
    }
}

static void share_out(struct regions *regions, struct region *region, double seconds, double interval)
{
    bool is_open = series_total(region->open) > 0;
    double share = fmin(seconds / interval, 1);
    if (region->rank) {
        const struct watched_series *rank = &regions->ranks.items[region->rank - 1];
        region->cpu_seconds += rise_of(rank) * share;
        region->wait_seconds += rank->wait ? (rank->wait->last_value - rank->settled_wait) * share : 0;
    }
    ARRAY_RESERVE(region->portions, regions->watched.count);
    region->portions.count = regions->watched.count;
    if (region->weighted_interval == 0)
        region->first_time = regions->settled_time;
    region->last_time = regions->settled_time + interval;
    region->weighted_interval += seconds * interval;
    region->smeared_seconds += fmax(fmin(seconds, interval - seconds), 0);
    for (size_t i = 0; i < regions->watched.count; i++) {
        const struct series *series = regions->watched.items[i].series;
        struct portion *portion = &region->portions.items[i];
        if (!series->count || series->last_time < regions->settled_time - series->longest_step)
            continue;
        portion->seconds += seconds;
        portion->own_amount += regions->watched.items[i].own_rise * share;
        if (series->is_counter) {
            portion->amount += rise_of(&regions->watched.items[i]) * share;
        } else {
            portion->amount += series->last_value * seconds;
            if (series->last_value > portion->nearby_peak)
                portion->nearby_peak = series->last_value;
            if (is_open && series->last_value > portion->peak)
                portion->peak = series->last_value;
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
    ARRAY_EACH (rank, regions->ranks) {
        rank->settled_value = rank->series->last_value;
        rank->settled_wait = rank->wait ? rank->wait->last_value : 0;
    }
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
    free(regions->ranks.items);
    free((void *)regions->gpu_claims.items);
}
