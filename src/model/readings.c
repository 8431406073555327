#include "model/readings.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

int readings_series(struct readings *readings, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (reading, readings->series)
        if (reading->metric == metric && text_equal(reading->entity, entity))
            return (int)(reading - readings->series.items);
    if (readings->series.count == MOST_SERIES)
        return -1;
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

json_t *readings_record(struct readings *readings, const char *kind, const char *id)
{
    if (!readings->records)
        readings->records = json_array();
    json_t *record = record_new(kind, id);
    json_array_append_new(readings->records, record);
    return record;
}

void readings_settle(struct readings *readings)
{
    ARRAY_EACH (reading, readings->series)
        reading->fresh = false;
    json_decref(readings->records);
    readings->records = NULL;
}

void readings_free(struct readings *readings)
{
    ARRAY_EACH (reading, readings->series)
        free(reading->entity);
    free(readings->series.items);
    json_decref(readings->records);
    *readings = (struct readings){0};
}
