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

static void advance(struct series_history *kept, double slot, float value, double longest_bridge)
{
    float *values = kept->history.values;
    size_t steps = steps_between(kept->slot, slot);
    memmove(values, values + steps, (HISTORY_LENGTH - steps) * sizeof(*values));
    /* Samples may be further apart than steps. */
    for (size_t i = HISTORY_LENGTH - steps; i < HISTORY_LENGTH; i++)
        values[i] = (double)steps <= longest_bridge ? value : NAN;
    values[HISTORY_LENGTH - 1] = value;
    kept->slot = slot;
}

void histories_note(struct histories *histories, const struct latest_values *latest)
{
    double slot = floor(latest->now / histories->step);
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        enum metric_id metric = followed[i];
        while (histories->of[metric].count < latest->series[metric].count)
            *ARRAY_PUSH(histories->of[metric]) = (struct series_history){history_empty(), slot};
        ARRAY_EACH (series, latest->series[metric]) {
            double value = metric_table[metric].kind == METRIC_COUNTER ? series->rate : series->value;
            advance(&histories->of[metric].items[series - latest->series[metric].items], slot,
                    latest_values_is_fresh(latest, metric, series) ? (float)value : NAN,
                    latest->stale_after / histories->step);
        }
    }
}

void histories_add(struct history *sum, const struct histories *histories, const struct latest_values *latest,
                   enum metric_id metric, const char *entity)
{
    ARRAY_EACH (kept, histories->of[metric]) {
        if (!text_equal(latest->series[metric].items[kept - histories->of[metric].items].entity, entity))
            continue;
        /* Within a step, the next value is merely not due yet. */
        size_t age = steps_between(kept->slot + 1, floor(latest->now / histories->step));
        for (size_t i = 0; i + age < HISTORY_LENGTH; i++) {
            float value = kept->history.values[i + age];
            sum->values[i] = isnan(sum->values[i]) ? value : sum->values[i] + (isnan(value) ? 0 : value);
        }
    }
}

struct history histories_get(const struct histories *histories, const struct latest_values *latest,
                             enum metric_id metric, const char *entity)
{
    struct history history = history_empty();
    histories_add(&history, histories, latest, metric, entity);
    return history;
}

void histories_free(struct histories *histories)
{
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        free(histories->of[followed[i]].items);
}
