#include "import/gpu_log/readings.h"

#include "base/json.h"
#include "model/records.h"

static const struct {
    bool is_metric;
    enum metric_id metric;
} metrics[LOG_FIELD_COUNT] = {
    [LOG_UTILIZATION] = {true, METRIC_GPU_UTILIZATION},
    [LOG_MEMORY_ACTIVITY] = {true, METRIC_GPU_MEMORY_ACTIVITY},
    [LOG_ENCODER] = {true, METRIC_GPU_ENCODER},
    [LOG_DECODER] = {true, METRIC_GPU_DECODER},
    [LOG_MEMORY_USED] = {true, METRIC_GPU_MEMORY},
    [LOG_POWER] = {true, METRIC_GPU_POWER},
    [LOG_POWER_LIMIT] = {true, METRIC_GPU_POWER_LIMIT},
    [LOG_TEMPERATURE] = {true, METRIC_GPU_TEMPERATURE},
    [LOG_CLOCK] = {true, METRIC_GPU_CLOCK},
    [LOG_MEMORY_CLOCK] = {true, METRIC_GPU_MEMORY_CLOCK},
    [LOG_POWER_THROTTLED] = {true, METRIC_GPU_POWER_THROTTLED},
    [LOG_THERMAL_THROTTLED] = {true, METRIC_GPU_THERMAL_THROTTLED},
    [LOG_HARDWARE_THROTTLED] = {true, METRIC_GPU_HARDWARE_THROTTLED},
};

/* Unlike fmax this is no call, and every row passes through it. */
static void raise_to(double *most, double value)
{
    *most = value > *most ? value : *most;
}

void log_readings_add(struct log_readings *readings, struct node *node, const struct log_samples *log,
                      const struct log_sample *sample)
{
    const struct log_row *row = &sample->row;
    for (uint64_t fields = row->fields; fields; fields &= fields - 1) {
        int field = __builtin_ctzll(fields);
        if (!metrics[field].is_metric)
            continue;
        if (!readings->series[field]) {
            readings->series[field] = node_add_series(node, metrics[field].metric, log->gpus.items[sample->gpu].key);
            readings->series[field]->longest_step = log->longest_step;
        }
        series_add_moment(readings->series[field], sample->seconds, row->values[field]);
    }
    raise_to(&readings->total_bytes, log_row_value(row, LOG_MEMORY_TOTAL));
    raise_to(&readings->used_and_free_bytes, log_row_value(row, LOG_MEMORY_USED) + log_row_value(row, LOG_MEMORY_FREE));
    raise_to(&readings->top_clock, log_row_value(row, LOG_TOP_CLOCK));
    raise_to(&readings->default_limit, log_row_value(row, LOG_DEFAULT_POWER_LIMIT));
}

void log_readings_describe(const struct log_readings *readings, struct node *node, const struct log_samples *log,
                           const struct log_gpu *gpu, int index)
{
    const struct log_identity *identity = &gpu->identity;
    double total = readings->total_bytes > 0 ? readings->total_bytes : readings->used_and_free_bytes;
    json_t *record = records_add(node->records, RECORD_GPU, gpu->key);
    json_put_number(record, "index", index);
    json_put_text(record, "name", *identity->name ? identity->name : NULL);
    json_put_text(record, "sensor", log->rows.form->program);
    json_put_text(record, "pci_bus_id", *identity->bus_id ? identity->bus_id : NULL);
    json_put_number(record, "memory_total_bytes", total > 0 ? total : NAN);
    json_put_number(record, "top_clock_hertz", readings->top_clock > 0 ? readings->top_clock : NAN);
    json_put_number(record, "default_power_limit_watts", readings->default_limit > 0 ? readings->default_limit : NAN);
    json_put(record, "visible", json_true());
    json_put(record, "uuid_unknown", json_boolean(!*identity->uuid));
}

void log_readings_visit(const struct log_samples *log, const struct log_sample *sample, gpu_log_visitor *visit,
                        void *context)
{
    for (uint64_t fields = sample->row.fields; fields; fields &= fields - 1) {
        int field = __builtin_ctzll(fields);
        if (metrics[field].is_metric)
            visit(context, sample->seconds, metrics[field].metric, log->gpus.items[sample->gpu].key,
                  sample->row.values[field]);
    }
}
