/* perun lists when each call of a region began and ended. A recording has, at each sample, the calls so far, their time
 * and whether one is open. That gives the ends exactly where a sample lies between any two of them. Other calls are
 * spread evenly between their two samples, which keeps the count and the total. The statistics of their lengths
 * come from the recording's own tally. */
#include "base/text.h"
#include "compat/perun/files/host_readings.h"
#include "compat/perun/files/totals.h"
#include "model/records.h"

#include <math.h>

/* With more calls than this, one span stands for all the calls between two samples. */
#define MAX_LISTED_CALLS 10000

struct region_count {
    struct value_spread calls; /* It has a value for each rank. */
    double seconds;            /* It sums the time in which any call of a rank was open. */
    /* These describe single calls. The sums are NAN if any rank lacks its part. */
    double call_seconds, squared_seconds, shortest, longest;
};

struct interval {
    double from, to;
    double seconds; /* This much of it was spent in the region. */
    int pieces;
    bool was_open, is_open;
};

static void add_pieces(struct perun_numbers *times, struct interval interval)
{
    double length = interval.seconds / interval.pieces;
    int gaps = interval.pieces - 1 + !interval.was_open + !interval.is_open;
    double gap = gaps ? fmax(interval.to - interval.from - interval.seconds, 0) / gaps : 0;
    double time = fmax(interval.from, times->count ? times->items[times->count - 1] : 0);
    for (int i = 0; i < interval.pieces; i++) {
        if (i == 0 && interval.was_open) {
            time = times->items[times->count - 1] += length;
            continue;
        }
        *ARRAY_PUSH(*times) = time += gap;
        *ARRAY_PUSH(*times) = time += length;
    }
}

/* A region's series begin at the first sample after its first call. */
static double sample_before(const struct host_readings *readings, const struct timed_readings *region)
{
    double first = region->times.items[0], before = 0;
    ARRAY_EACH (track, readings->tracks) {
        bool has_every_sample = track->metric == METRIC_CPU_BUSY || track->metric == METRIC_MEMORY_USED ||
                                track->metric == METRIC_CPU_ENERGY;
        for (size_t i = 0; has_every_sample && i < track->times.count && track->times.items[i] < first; i++)
            before = fmax(before, track->times.items[i]);
    }
    return fmax(fmin(before, first - region->values.items[0]), 0);
}

static void infer_spans(struct perun_numbers *times, struct region_count *count, const struct host_readings *readings,
                        const struct timed_readings *seconds, const struct timed_readings *calls,
                        const struct timed_readings *open)
{
    size_t samples = seconds->times.count;
    double all_calls = calls->values.items[samples - 1], seconds_before = 0, calls_before = 0;
    struct interval interval = {.to = sample_before(readings, seconds)};
    for (size_t i = 0; i < samples; i++) {
        double begun = fmin(fmax(calls->values.items[i] - calls_before, 0), MAX_LISTED_CALLS);
        interval =
            (struct interval){interval.to, seconds->times.items[i], fmax(seconds->values.items[i] - seconds_before, 0),
                              .was_open = interval.is_open && times->count, .is_open = open->values.items[i] > 0};
        interval.pieces = (int)(all_calls > MAX_LISTED_CALLS ? fmin(begun, 1) : begun) + interval.was_open;
        if (!interval.pieces && interval.seconds > 0 && times->count)
            times->items[times->count - 1] += interval.seconds;
        if (interval.pieces)
            add_pieces(times, interval);
        seconds_before = seconds->values.items[i];
        calls_before = fmax(calls_before, calls->values.items[i]);
    }
    value_spread_add(&count->calls, all_calls);
    count->seconds += seconds_before;
}

/* A recording that was cut off has no record. */
static void add_lengths(struct region_count *count, const struct calls_record *record)
{
    count->call_seconds += record->seconds;
    count->squared_seconds += record->squared_seconds;
    count->shortest = fmin(count->shortest, record->shortest_seconds);
    count->longest = fmax(count->longest, record->longest_seconds);
}

static size_t position_of(struct perun_node *round, struct region_counts *counts, const char *name)
{
    char *clean = text_as_utf8(*name ? name : "_");
    size_t at = 0;
    while (at < round->regions.count && !text_equal(round->regions.items[at].name, clean))
        at++;
    if (at == round->regions.count) {
        *ARRAY_PUSH(round->regions) = (struct perun_region){.name = xstrdup(clean)};
        *ARRAY_PUSH(*counts) = (struct region_count){value_spread_empty(), .shortest = NAN, .longest = NAN};
    }
    free(clean);
    return at;
}

static bool has_rank(const struct perun_region *region, int rank)
{
    ARRAY_EACH (calls, region->ranks)
        if (calls->rank == rank)
            return true;
    return false;
}

void perun_add_spans(struct perun_node *round, struct region_counts *counts, const struct host_readings *readings)
{
    ARRAY_EACH (seconds, readings->tracks) {
        size_t samples = seconds->metric == METRIC_REGION_SECONDS ? seconds->times.count : 0;
        const struct timed_readings *calls =
                                        samples ? host_track(readings, METRIC_REGION_CALLS, seconds->entity) : NULL,
                                    *open = samples ? host_track(readings, METRIC_REGION_OPEN, seconds->entity) : NULL;
        if (!calls || !open || calls->times.count != samples || open->times.count != samples ||
            !(calls->values.items[samples - 1] > 0))
            continue;
        size_t at = position_of(round, counts, entity_name(seconds->entity));
        struct perun_region *region = &round->regions.items[at];
        struct perun_calls listed = {(int)strtol(seconds->entity, NULL, 10)};
        infer_spans(&listed.times, &counts->items[at], readings, seconds, calls, open);
        add_lengths(&counts->items[at], RECORD_GET(&readings->records, calls, seconds->entity));
        /* Recordings that were started by hand on several hosts all have rank 0. */
        while (has_rank(region, listed.rank))
            listed.rank++;
        *ARRAY_PUSH(region->ranks) = listed;
    }
}

void perun_count_calls(struct perun_node *round, const struct region_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++) {
        const struct region_count *count = &counts->items[i];
        struct perun_region *region = &round->regions.items[i];
        region->calls = perun_statistic("n_runs", perun_plain_scale(""), &count->calls);
        region->calls.sum = nearbyint(region->calls.sum);
        double mean = count->call_seconds / region->calls.sum;
        double variance = count->squared_seconds / region->calls.sum - mean * mean;
        bool has_spread = isfinite(variance);
        struct perun_metric runtime = {.type = "runtime",
                                       .scale = perun_plain_scale("s"),
                                       .value = mean,
                                       .sum = count->seconds,
                                       .deviation = has_spread ? sqrt(fmax(variance, 0)) : NAN,
                                       .minimum = has_spread ? count->shortest : NAN,
                                       .maximum = has_spread ? count->longest : NAN};
        perun_put_metric(&region->metrics, runtime);
    }
}
