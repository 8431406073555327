#include "fleet/latest_values.h"

#include "base/text.h"

#include <math.h>

#define STALE_INTERVALS 3
#define STALE_SLACK_SECONDS 2.0

double latest_values_stale_after(double interval)
{
    return STALE_INTERVALS * interval + STALE_SLACK_SECONDS;
}

void latest_values_init(struct latest_values *latest, double stale_after, double rate_span)
{
    *latest = (struct latest_values){.sampled = NAN, .stale_after = stale_after, .rate_span = rate_span};
}

void latest_values_free(struct latest_values *latest)
{
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        ARRAY_EACH (series, latest->series[metric])
            free(series->entity);
        free(latest->series[metric].items);
    }
    records_free(&latest->records);
    free(latest->host);
}

size_t latest_values_place(struct latest_values *latest, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (series, latest->series[metric])
        if (text_equal(series->entity, entity))
            return (size_t)(series - latest->series[metric].items);
    *ARRAY_PUSH(latest->series[metric]) = (struct series_value){xstrdup(entity), NAN, NAN, NAN, NAN, NAN};
    return latest->series[metric].count - 1;
}

void latest_values_set(struct latest_values *latest, enum metric_id metric, size_t place, double value, double time)
{
    struct series_value *series = &latest->series[metric].items[place];
    /* A counter falls when its sensor is opened again. */
    bool restarts = isnan(series->base_time) || value < series->value;
    if (restarts || time - series->base_time >= latest->rate_span) {
        series->rate = restarts ? NAN : (value - series->base_value) / (time - series->base_time);
        series->base_value = value;
        series->base_time = time;
    }
    series->value = value;
    series->time = time;
}

bool latest_values_is_fresh(const struct latest_values *latest, enum metric_id metric,
                            const struct series_value *series)
{
    return latest->now - series->time <= latest->stale_after + metric_table[metric].pace;
}

static const struct series_value *fresh_series(const struct latest_values *latest, enum metric_id metric,
                                               const char *entity)
{
    ARRAY_EACH (series, latest->series[metric])
        if (text_equal(series->entity, entity))
            return latest_values_is_fresh(latest, metric, series) ? series : NULL;
    return NULL;
}

double latest_values_value(const struct latest_values *latest, enum metric_id metric, const char *entity)
{
    const struct series_value *series = fresh_series(latest, metric, entity);
    return series ? series->value : NAN;
}

double latest_values_rate(const struct latest_values *latest, enum metric_id metric, const char *entity)
{
    const struct series_value *series = fresh_series(latest, metric, entity);
    return series ? series->rate : NAN;
}

double latest_values_cpu_percent(const struct latest_values *latest)
{
    double cpus = RECORD_ONLY(&latest->records, host)->cpu_count;
    double percent = 100 * latest_values_rate(latest, METRIC_CPU_BUSY, "") / cpus;
    return percent > 100 ? 100 : percent;
}
