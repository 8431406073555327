#include "model/series.h"

#include <math.h>

/* Counters move in steps of up to 10 ms, so a rate over less time than this would be noise. */
#define SHORTEST_RATE_SECONDS 0.09
#define LONGEST_RUN_SECONDS 1e10

struct series *series_new(enum metric_id metric, const char *entity, double interval)
{
    struct series *series = xcalloc(1, sizeof(*series));
    series->metric = metric;
    series->entity = xstrdup(entity);
    series->longest_step = 2.5 * fmax(interval, metric_table[metric].pace) + 0.5;
    series->is_counter = metric_table[metric].kind == METRIC_COUNTER;
    series->bucket_seconds = SERIES_FINEST_SECONDS;
    series->most_buckets = SERIES_BUCKETS;
    series->minimum = series->maximum = NAN;
    return series;
}

void series_free(struct series *series)
{
    if (!series)
        return;
    free(series->entity);
    free(series->buckets.items);
    free(series);
}

/* Unlike fmin and fmax, these are no calls, and every reading passes through them. */
static inline double lesser(double a, double b)
{
    return b < a || isnan(a) ? b : a;
}

static inline double greater(double a, double b)
{
    return b > a || isnan(a) ? b : a;
}

void series_widen(struct series *series)
{
    struct bucket *buckets = series->buckets.items;
    for (size_t i = 1; i < series->buckets.count; i++) {
        struct bucket moved = buckets[i];
        buckets[i] = (struct bucket){0};
        bucket_merge(&buckets[i / 2], moved);
    }
    series->buckets.count = (series->buckets.count + 1) / 2;
    series->bucket_seconds *= 2;
}

static void cover(struct series *series, double from, double to, double level)
{
    from = greater(from, 0);
    if (to <= from)
        return;
    series->integral += level * (to - from);
    series->covered_seconds += to - from;
    if (series->pauses)
        pause_counter_add(series->pauses, from, to, level, series->longest_step);

    double end = (double)series->buckets.count * series->bucket_seconds;
    if (to < end && from >= end - series->bucket_seconds) {
        bucket_merge(&series->buckets.items[series->buckets.count - 1],
                     (struct bucket){(float)level, (float)level, (float)level, (float)(to - from)});
        return;
    }
    while (to >= series->bucket_seconds * (double)series->most_buckets)
        series_widen(series);
    double width = series->bucket_seconds;
    size_t last = (size_t)(to / width);
    if (last >= series->buckets.count) {
        /* Doubling past the most that it can need would waste a third. */
        if (last >= series->buckets.capacity && last >= series->most_buckets / 4)
            ARRAY_RESERVE(series->buckets, series->most_buckets);
        if (last >= series->buckets.capacity)
            ARRAY_RESERVE(series->buckets, last + 1);
        series->buckets.count = last + 1;
    }
    for (size_t i = (size_t)(from / width); i <= last; i++) {
        double seconds = lesser(to, (double)(i + 1) * width) - greater(from, (double)i * width);
        bucket_merge(&series->buckets.items[i],
                     (struct bucket){(float)level, (float)level, (float)level, (float)seconds});
    }
}

static void note_extreme(struct series *series, double level)
{
    series->minimum = lesser(series->minimum, level);
    series->maximum = greater(series->maximum, level);
}

static void add_level(struct series *series, double time, double value)
{
    note_extreme(series, value);
    double since = series->count ? series->last_time : 0;
    if (time - since <= series->longest_step)
        cover(series, since, time, value);
    else /* After a gap it stands for a moment only, so that a chart still shows it. */
        cover(series, time - SERIES_FINEST_SECONDS / 2, time, value);
}

static void add_count(struct series *series, double time, double value)
{
    double elapsed = time - series->rate_time;
    if (series->count && elapsed < SHORTEST_RATE_SECONDS)
        return;
    if (series->count && elapsed <= series->longest_step) {
        double rate = greater(value - series->rate_value, 0) / elapsed;
        note_extreme(series, rate);
        cover(series, series->rate_time, time, rate);
    }
    series->rate_time = time;
    series->rate_value = value;
}

void series_add(struct series *series, double time, double value)
{
    if (!(fabs(time) < LONGEST_RUN_SECONDS) || !isfinite(value) || (series->count && time < series->last_time) ||
        !metric_is_possible(series->metric, value))
        return;
    if (series->is_counter)
        add_count(series, time, value);
    else
        add_level(series, time, value);
    if (series->count++ == 0) {
        series->first_time = time;
        series->first_value = value;
    }
    series->last_time = time;
    series->last_value = value;
}

void series_catch_up(struct series *series)
{
    if (!series->is_behind)
        return;
    double level = series->is_counter ? 0 : series->last_value;
    note_extreme(series, level);
    cover(series, series->rate_time, series->last_time, level);
    series->rate_time = series->last_time;
    series->is_behind = false;
}

void series_add_lazily(struct series *series, double time, double value)
{
    double step = time - series->last_time;
    /* Pauses are counted across series, so their readings cannot wait. */
    bool repeats = !series->pauses && series->count && value == series->last_value && step >= SHORTEST_RATE_SECONDS &&
                   step <= series->longest_step && time < LONGEST_RUN_SECONDS;
    if (!repeats || (series->is_counter && !series->is_behind &&
                     (series->rate_time != series->last_time || series->rate_value != value))) {
        series_catch_up(series);
        series_add(series, time, value);
        return;
    }
    if (!series->is_behind)
        series->rate_time = series->last_time;
    series->is_behind = true;
    series->last_time = time;
    series->count++;
}

void series_expect(struct series *series, double seconds)
{
    while (seconds < LONGEST_RUN_SECONDS && seconds >= series->bucket_seconds * (double)series->most_buckets)
        series->bucket_seconds *= 2;
}

double series_total(const struct series *series)
{
    return series && series->count ? series->last_value : NAN;
}

double series_mean(const struct series *series)
{
    return series && series->covered_seconds > 0 ? series->integral / series->covered_seconds : NAN;
}

double series_peak(const struct series *series)
{
    return series ? series->maximum : NAN;
}

struct stats series_between(const struct series *series, double from, double to)
{
    struct stats stats = {NAN, NAN, NAN, 0};
    if (!series || !(to > from))
        return stats;
    double per_width = 1 / series->bucket_seconds, integral = 0;
    /* From here on, times are counted in buckets. */
    from = from > 0 ? from * per_width : 0;
    to *= per_width;
    float minimum = INFINITY, maximum = -INFINITY;
    for (int i = from < SERIES_BUCKETS ? (int)from : SERIES_BUCKETS; i < (int)series->buckets.count && i < to; i++) {
        const struct bucket *bucket = &series->buckets.items[i];
        double share = (to < i + 1 ? to : i + 1) - (from > i ? from : i);
        if (bucket->seconds <= 0 || share < 1e-6)
            continue;
        minimum = bucket->minimum < minimum ? bucket->minimum : minimum;
        maximum = bucket->maximum > maximum ? bucket->maximum : maximum;
        stats.seconds += bucket->seconds * share;
        integral += (double)bucket->mean * bucket->seconds * share;
    }
    return stats.seconds > 0 ? (struct stats){minimum, maximum, integral / stats.seconds, stats.seconds} : stats;
}

/* This stays a call, so that the readings of other metrics do not pay for its registers. */
__attribute__((noinline)) static void count_pauses_in_step(const struct series *series, double since, double before)
{
    double time = series->last_time, value = series->last_value;
    if ((before < QUIET_GPU_PERCENT) == (value < QUIET_GPU_PERCENT)) {
        pause_counter_add(series->pauses, since, time, (before + value) / 2, series->longest_step);
        return;
    }
    pause_counter_add(series->pauses, since, (since + time) / 2, before, series->longest_step);
    pause_counter_add(series->pauses, (since + time) / 2, time, value, series->longest_step);
}

/* This stays a call, so that the steps that do not need it do not pay for its registers. */
__attribute__((noinline)) static void add_step_in_halves(struct series *series, double time, double value)
{
    series_end_moments(series);
    if (series->count && time - series->last_time <= series->longest_step)
        series_add(series, (series->last_time + time) / 2, series->last_value);
    series_add(series, time, value);
    double end = (double)series->buckets.count * series->bucket_seconds;
    bool is_in_last_bucket = series->count && !series->is_counter && series->last_time >= end - series->bucket_seconds;
    series->moments =
        (struct moments){series->last_time, is_in_last_bucket ? end : 0, 0, series->last_value, series->last_value};
}

void series_end_moments(struct series *series)
{
    const struct moments *moments = &series->moments;
    double seconds = series->last_time - moments->from;
    if (moments->until > 0 && seconds > 0) {
        bucket_merge(&series->buckets.items[series->buckets.count - 1],
                     (struct bucket){(float)moments->minimum, (float)moments->maximum,
                                     (float)(moments->twice_integral / 2 / seconds), (float)seconds});
        note_extreme(series, moments->minimum);
        note_extreme(series, moments->maximum);
        series->integral += moments->twice_integral / 2;
        series->covered_seconds += seconds;
    }
    series->moments.until = 0;
}

void series_add_moment(struct series *series, double time, double value)
{
    struct moments *moments = &series->moments;
    double since = series->last_time, before = series->last_value, step = time - since;
    /* A value between two possible ones is possible, and most lie between the extremes so far. */
    bool is_usual = value >= moments->minimum && value <= moments->maximum;
    if (!(time < moments->until && step > 0 && step <= series->longest_step) ||
        !(is_usual || (isfinite(value) && metric_is_possible(series->metric, value)))) {
        add_step_in_halves(series, time, value);
        return;
    }
    moments->minimum = value < moments->minimum ? value : moments->minimum;
    moments->maximum = value > moments->maximum ? value : moments->maximum;
    moments->twice_integral += (before + value) * step;
    series->count += 2;
    series->last_time = time;
    series->last_value = value;
    if (series->pauses)
        count_pauses_in_step(series, since, before);
}
