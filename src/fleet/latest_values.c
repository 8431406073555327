#include "fleet/latest_values.h"

#include "base/text.h"

#include <math.h>

#define STALE_INTERVALS 3
#define STALE_SLACK_SECONDS 2.0

double latest_values_stale_after(double interval)
{
    return STALE_INTERVALS * interval + STALE_SLACK_SECONDS;
}

void latest_values_init(struct latest_values *latest_values, double stale_after, double rate_span)
{
    *latest_values = (struct latest_values){
        .records = json_object(), .sampled = NAN, .stale_after = stale_after, .rate_span = rate_span};
}

void latest_values_free(struct latest_values *latest_values)
{
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        ARRAY_EACH (level, latest_values->levels[metric])
            free(level->entity);
        free(latest_values->levels[metric].items);
    }
    json_decref(latest_values->records);
}

size_t latest_values_place(struct latest_values *latest_values, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (level, latest_values->levels[metric])
        if (text_equal(level->entity, entity))
            return (size_t)(level - latest_values->levels[metric].items);
    *ARRAY_PUSH(latest_values->levels[metric]) = (struct level){xstrdup(entity), NAN, NAN, NAN, NAN, NAN};
    return latest_values->levels[metric].count - 1;
}

void latest_values_set(struct latest_values *latest_values, enum metric_id metric, size_t place, double value,
                       double time)
{
    struct level *level = &latest_values->levels[metric].items[place];
    /* A counter falls when its sensor is opened again. */
    bool restarts = isnan(level->mark_time) || value < level->value;
    if (restarts || time - level->mark_time >= latest_values->rate_span) {
        level->rate = restarts ? NAN : (value - level->mark_value) / (time - level->mark_time);
        level->mark_value = value;
        level->mark_time = time;
    }
    level->value = value;
    level->time = time;
}

bool latest_values_is_fresh(const struct latest_values *latest_values, enum metric_id metric, const struct level *level)
{
    return latest_values->now - level->time <= latest_values->stale_after + metric_table[metric].pace;
}

static const struct level *fresh_level(const struct latest_values *latest_values, enum metric_id metric,
                                       const char *entity)
{
    ARRAY_EACH (level, latest_values->levels[metric])
        if (text_equal(level->entity, entity))
            return latest_values_is_fresh(latest_values, metric, level) ? level : NULL;
    return NULL;
}

double latest_values_value(const struct latest_values *latest_values, enum metric_id metric, const char *entity)
{
    const struct level *level = fresh_level(latest_values, metric, entity);
    return level ? level->value : NAN;
}

double latest_values_rate(const struct latest_values *latest_values, enum metric_id metric, const char *entity)
{
    const struct level *level = fresh_level(latest_values, metric, entity);
    return level ? level->rate : NAN;
}
