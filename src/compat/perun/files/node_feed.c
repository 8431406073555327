#include "compat/perun/files/node_feed.h"

#include <math.h>

static const enum metric_id region_metrics[] = {METRIC_REGION_SECONDS, METRIC_REGION_CALLS, METRIC_REGION_OPEN,
                                                METRIC_REGION_NEVER_CLOSED};

struct series_feed {
    const struct host_series *from;
    struct series *to;
    size_t next;
};

struct region_feed {
    const struct perun_numbers *times;
    struct series *to[COUNT_OF(region_metrics)];
    size_t next;
    double seconds, last_end;
    /* These scale the spans to the stored totals, since times are only float32, and in our files a span may be many
     * calls. */
    double seconds_factor, calls_factor;
};

struct feeder {
    ARRAY(struct series_feed) series;
    ARRAY(struct region_feed) regions;
};

static void feed_series(struct series_feed *feed, double until)
{
    const struct perun_levels *samples = &feed->from->samples;
    for (; feed->next < samples->count && samples->times[feed->next] <= until; feed->next++) {
        double time = samples->times[feed->next];
        /* A moment stands for the time nearest to it, so means follow the trapezoid rule. */
        if (feed->from->are_moments && feed->next)
            series_add(feed->to, (feed->to->last_time + time) / 2, feed->to->last_value);
        series_add(feed->to, time, samples->levels[feed->next]);
    }
}

/* Gives the region's totals up to `until` as the reading at `time`. */
static void feed_region(struct region_feed *feed, double time, double until)
{
    const double *times = feed->times->items;
    size_t paired = feed->times->count / 2 * 2;
    for (; feed->next < paired && !(times[feed->next + 1] > until); feed->next += 2) {
        feed->seconds += fmax(times[feed->next + 1] - fmax(times[feed->next], feed->last_end), 0);
        feed->last_end = fmax(feed->last_end, times[feed->next + 1]);
    }
    bool is_open = feed->next < paired && times[feed->next] <= until;
    bool was_left_open = isinf(until) && paired < feed->times->count;
    double seconds = feed->seconds + (is_open ? fmax(until - fmax(times[feed->next], feed->last_end), 0) : 0);
    double values[] = {seconds * feed->seconds_factor,
                       round(((double)feed->next / 2 + is_open) * feed->calls_factor) + was_left_open, is_open,
                       was_left_open};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        series_add(feed->to[i], time, values[i]);
}

static void find_factors(struct region_feed *feed, const struct perun_region *region)
{
    double spans = 0, seconds = 0;
    ARRAY_EACH (calls, region->ranks)
        for (size_t i = 1; i < calls->times.count; i += 2) {
            seconds += fmax(calls->times.items[i] - calls->times.items[i - 1], 0);
            spans++;
        }
    const struct perun_metric *runtime = perun_metric(&region->metrics, "runtime");
    feed->seconds_factor = runtime && runtime->sum > 0 && seconds > 0 ? runtime->sum / seconds : 1;
    /* perun counts a call that never ended as half a call. */
    feed->calls_factor =
        spans > 0 && region->calls.sum > spans + (double)region->ranks.count / 2 ? region->calls.sum / spans : 1;
}

static bool add_regions(struct feeder *feeder, struct node *node, const struct perun_node *round,
                        const struct perun_ranks *ranks, struct feed_budget *budget)
{
    ARRAY_EACH (region, round->regions) {
        struct region_feed feed = {0};
        ARRAY_EACH (calls, region->ranks) {
            budget->steps -= 10 + (double)calls->times.count;
            if (!perun_ranks_have(ranks, calls->rank))
                continue;
            budget->steps -= (double)feeder->regions.count * 4;
            if ((budget->series -= (int)COUNT_OF(region_metrics)) < 0 || budget->steps < 0)
                return false;
            if (!feed.times)
                find_factors(&feed, region);
            feed.times = &calls->times;
            char *entity = xformat("%d/%s", calls->rank, region->name);
            for (size_t i = 0; i < COUNT_OF(region_metrics); i++)
                feed.to[i] = node_add_series(node, region_metrics[i], entity);
            *ARRAY_PUSH(feeder->regions) = feed;
            free(entity);
        }
    }
    return true;
}

/* perun's sampler starts a little after the regions' clock, so a region can outlast the samples.
 * That part of it is taken to be like the rest. */
static void extend_regions(struct feeder *feeder, struct node *node, double time)
{
    ARRAY_EACH (feed, feeder->regions)
        feed_region(feed, time, INFINITY);
    ARRAY_EACH (region, node->regions.all) {
        double factor = region->settled_seconds > 0 ? region->seconds->last_value / region->settled_seconds : 1;
        ARRAY_EACH (portion, region->portions) {
            portion->amount *= factor;
            portion->seconds *= factor;
        }
        region->smeared_seconds += region->seconds->last_value - region->settled_seconds;
    }
}

static void feed_all(struct feeder *feeder, struct node *node, const struct perun_levels *clock)
{
    for (size_t i = 0; i < clock->count; i++) {
        ARRAY_EACH (feed, feeder->series)
            feed_series(feed, i + 1 < clock->count ? clock->times[i] : INFINITY);
        ARRAY_EACH (feed, feeder->regions)
            feed_region(feed, clock->times[i], clock->times[i]);
        regions_settle(&node->regions, clock->times[i]);
    }
    extend_regions(feeder, node, clock->count ? clock->times[clock->count - 1] : 0);
}

/* Chooses the series that sets the times of the samples. It prefers a meter, since regions share that out. */
static struct perun_levels clock_of(const struct host_view *view, struct node *node)
{
    struct perun_levels clock = {0};
    bool is_meter = false;
    node->interval = 0;
    ARRAY_EACH (series, view->series) {
        const struct perun_levels *samples = &series->samples;
        bool meters = metric_table[series->metric].scope == SCOPE_ZONE && samples->count > 1;
        if (meters != is_meter ? meters : samples->count > clock.count) {
            clock = *samples;
            is_meter = meters;
        }
        /* perun bridges any gap, and its stored figures with it. */
        for (size_t i = 0; i < samples->count; i++)
            node->interval = fmax(node->interval, (samples->times[i] - (i ? samples->times[i - 1] : 0)) / 2);
    }
    double mean_step = clock.count > 1 ? clock.times[clock.count - 1] / (double)(clock.count - 1) : 1;
    node->interval = fmax(node->interval, mean_step);
    return clock;
}

bool perun_feed_node(struct node *node, const struct host_view *view, const struct perun_node *round,
                     const struct perun_ranks *ranks, struct feed_budget *budget)
{
    struct feeder feeder = {0};
    struct perun_levels clock = clock_of(view, node);
    node->samples = clock.count;
    bool fits = (budget->series -= (double)view->series.count) >= 0;
    for (size_t i = 0; fits && i < view->series.count; i++) {
        const struct host_series *series = &view->series.items[i];
        *ARRAY_PUSH(feeder.series) =
            (struct series_feed){series, node_add_series(node, series->metric, series->entity)};
    }
    fits = fits && add_regions(&feeder, node, round, ranks, budget);
    double series = (double)feeder.series.count, regions = (double)feeder.regions.count;
    budget->steps -=
        ((double)clock.count + series) * (series + regions) * (1 + fmin(regions, series) / 16) + regions * regions;
    fits = fits && budget->steps >= 0;
    if (fits)
        feed_all(&feeder, node, &clock);
    free(feeder.series.items);
    free(feeder.regions.items);
    return fits;
}
