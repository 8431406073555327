#include "model/readings.h"
#include "base/text.h"

static void report_overflow(struct readings *readings)
{
    if (readings->has_overflowed)
        return;
    readings->has_overflowed = true;
    struct trouble_record *record = RECORD_PUT(&readings->records, trouble, TROUBLE_RECORDER "/series");
    text_set(&record->sensor, TROUBLE_RECORDER);
    text_set(&record->entity, "");
    record->label = TROUBLE_IS_PARTIAL;
    text_setf(&record->reason, "the node has more than %d series, and the later ones are not recorded", MAX_SERIES);
}

int readings_series(struct readings *readings, enum metric_id metric, const char *entity)
{
    size_t number;
    if (text_index_find(&readings->numbers[metric], entity, &number))
        return (int)number;
    if (readings->series.count == MAX_SERIES) {
        report_overflow(readings);
        return -1;
    }
    text_index_add(&readings->numbers[metric], entity, readings->series.count);
    *ARRAY_PUSH(readings->series) = (struct reading){.metric = metric, .entity = xstrdup(entity)};
    return (int)readings->series.count - 1;
}

void readings_set(struct readings *readings, int series, double value)
{
    if (series < 0)
        return;
    readings->series.items[series].value = value;
    readings->series.items[series].fresh = true;
}

void readings_count(struct readings *readings, int series, uint64_t raw, double scale)
{
    if (series < 0)
        return;
    struct reading *reading = &readings->series.items[series];
    if (reading->has_raw && raw > reading->raw)
        reading->value += (double)(raw - reading->raw) * scale;
    reading->raw = raw;
    reading->has_raw = true;
    reading->fresh = true;
}

void readings_settle(struct readings *readings)
{
    ARRAY_EACH (reading, readings->series)
        reading->fresh = false;
    records_free(&readings->records);
}

void readings_free(struct readings *readings)
{
    ARRAY_EACH (reading, readings->series)
        free(reading->entity);
    free(readings->series.items);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        text_index_free(&readings->numbers[i]);
    records_free(&readings->records);
    *readings = (struct readings){0};
}
