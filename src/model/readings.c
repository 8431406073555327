#include "model/readings.h"

#include "base/json.h"
#include "model/figure.h"
#include "model/records.h"

static void report_overflow(struct readings *readings)
{
    if (readings->has_overflowed)
        return;
    readings->has_overflowed = true;
    json_t *record = readings_record(readings, RECORD_TROUBLE, TROUBLE_RECORDER "/series");
    json_put_text(record, "sensor", TROUBLE_RECORDER);
    json_put_text(record, "entity", "");
    json_put_text(record, "label", quality_name(QUALITY_PARTIAL));
    json_put(record, "reason",
             json_textf("the node has more than %d series, and the later ones are not recorded", MAX_SERIES));
}

int readings_series(struct readings *readings, enum metric_id metric, const char *entity)
{
    const json_t *known = json_object_get(readings->numbers[metric], entity);
    if (known)
        return (int)json_integer_value(known);
    if (readings->series.count == MAX_SERIES) {
        report_overflow(readings);
        return -1;
    }
    if (!readings->numbers[metric])
        readings->numbers[metric] = json_object();
    json_object_set_new_nocheck(readings->numbers[metric], entity, json_integer((json_int_t)readings->series.count));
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
    for (size_t i = 0; i < METRIC_COUNT; i++)
        json_decref(readings->numbers[i]);
    json_decref(readings->records);
    *readings = (struct readings){0};
}
