#include "tui/history.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static const enum metric_id followed[] = {METRIC_CPU_BUSY,   METRIC_MEMORY_USED,     METRIC_JOB_CPU,
                                          METRIC_JOB_MEMORY, METRIC_NODE_JOB_MEMORY, METRIC_GPU_UTILIZATION};

struct history history_empty(void)
{
    struct history history;
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        history.values[i] = NAN;
    return history;
}

static size_t steps_between(double from, double to)
{
    return to > from ? (size_t)fmin(to - from, HISTORY_LENGTH) : 0;
}

static void advance(struct trail *trail, double slot, float value, double longest_bridge)
{
    float *values = trail->history.values;
    size_t steps = steps_between(trail->slot, slot);
    memmove(values, values + steps, (HISTORY_LENGTH - steps) * sizeof(*values));
    /* Samples may be further apart than steps. */
    for (size_t i = HISTORY_LENGTH - steps; i < HISTORY_LENGTH; i++)
        values[i] = (double)steps <= longest_bridge ? value : NAN;
    values[HISTORY_LENGTH - 1] = value;
    trail->slot = slot;
}

void trails_note(struct trails *trails, const struct latest_values *latest_values)
{
    double slot = floor(latest_values->now / trails->step);
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        enum metric_id metric = followed[i];
        while (trails->of[metric].count < latest_values->levels[metric].count)
            *ARRAY_PUSH(trails->of[metric]) = (struct trail){history_empty(), slot};
        ARRAY_EACH (level, latest_values->levels[metric]) {
            double value = metric_table[metric].kind == METRIC_COUNTER ? level->rate : level->value;
            advance(&trails->of[metric].items[level - latest_values->levels[metric].items], slot,
                    latest_values_is_fresh(latest_values, metric, level) ? (float)value : NAN,
                    latest_values->stale_after / trails->step);
        }
    }
}

void trails_add(struct history *sum, const struct trails *trails, const struct latest_values *latest_values,
                enum metric_id metric, const char *entity)
{
    ARRAY_EACH (trail, trails->of[metric]) {
        if (!text_equal(latest_values->levels[metric].items[trail - trails->of[metric].items].entity, entity))
            continue;
        /* Within a step, the next value is merely not due yet. */
        size_t age = steps_between(trail->slot + 1, floor(latest_values->now / trails->step));
        for (size_t i = 0; i + age < HISTORY_LENGTH; i++) {
            float value = trail->history.values[i + age];
            sum->values[i] = isnan(sum->values[i]) ? value : sum->values[i] + (isnan(value) ? 0 : value);
        }
    }
}

struct history trails_get(const struct trails *trails, const struct latest_values *latest_values, enum metric_id metric,
                          const char *entity)
{
    struct history history = history_empty();
    trails_add(&history, trails, latest_values, metric, entity);
    return history;
}

void trails_free(struct trails *trails)
{
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        free(trails->of[followed[i]].items);
}
