#include "import/gpu_log/readings.h"

#include "base/text.h"
#include "model/records.h"

/* An idle card's power rises by less than this factor under load. */
#define PAUSE_FACTOR 50

enum conversion {
    NO_METRIC,
    LEVEL,
    RISE,     /* The metric is the driver's counter, less its first value. */
    INTEGRAL, /* The metric is the energy of a power. */
};

static const struct {
    enum conversion conversion;
    enum metric_id metric;
} metrics[LOG_FIELD_COUNT] = {
    [LOG_UTILIZATION] = {LEVEL, METRIC_GPU_UTILIZATION},
    [LOG_MEMORY_ACTIVITY] = {LEVEL, METRIC_GPU_MEMORY_ACTIVITY},
    [LOG_ENCODER] = {LEVEL, METRIC_GPU_ENCODER},
    [LOG_DECODER] = {LEVEL, METRIC_GPU_DECODER},
    [LOG_MEMORY_USED] = {LEVEL, METRIC_GPU_MEMORY},
    [LOG_POWER] = {LEVEL, METRIC_GPU_POWER},
    [LOG_POWER_LIMIT] = {LEVEL, METRIC_GPU_POWER_LIMIT},
    [LOG_TEMPERATURE] = {LEVEL, METRIC_GPU_TEMPERATURE},
    [LOG_CLOCK] = {LEVEL, METRIC_GPU_CLOCK},
    [LOG_MEMORY_CLOCK] = {LEVEL, METRIC_GPU_MEMORY_CLOCK},
    [LOG_POWER_THROTTLED] = {LEVEL, METRIC_GPU_POWER_THROTTLED},
    [LOG_THERMAL_THROTTLED] = {LEVEL, METRIC_GPU_THERMAL_THROTTLED},
    [LOG_HARDWARE_THROTTLED] = {LEVEL, METRIC_GPU_HARDWARE_THROTTLED},
    [LOG_SM_ACTIVITY] = {LEVEL, METRIC_GPU_SM_ACTIVITY},
    [LOG_SM_OCCUPANCY] = {LEVEL, METRIC_GPU_SM_OCCUPANCY},
    [LOG_TENSOR_ACTIVITY] = {LEVEL, METRIC_GPU_TENSOR_ACTIVITY},
    [LOG_BANDWIDTH] = {LEVEL, METRIC_GPU_BANDWIDTH},
    [LOG_PCIE_SENT] = {LEVEL, METRIC_GPU_PCIE_SENT},
    [LOG_PCIE_RECEIVED] = {LEVEL, METRIC_GPU_PCIE_RECEIVED},
    [LOG_NVLINK_SENT] = {LEVEL, METRIC_GPU_NVLINK_SENT},
    [LOG_NVLINK_RECEIVED] = {LEVEL, METRIC_GPU_NVLINK_RECEIVED},
    [LOG_ENERGY] = {RISE, METRIC_GPU_ENERGY},
    [LOG_CORRECTED_ERRORS] = {RISE, METRIC_GPU_CORRECTED_ERRORS},
    [LOG_UNCORRECTED_ERRORS] = {RISE, METRIC_GPU_UNCORRECTED_ERRORS},
    [LOG_CPU_USE] = {LEVEL, METRIC_CPU_USE},
    [LOG_CPU_CLOCK] = {LEVEL, METRIC_CPU_CLOCK},
    [LOG_SYSTEM_MEMORY] = {LEVEL, METRIC_MEMORY_USED},
    [LOG_SWAP] = {LEVEL, METRIC_SWAP_USED},
    [LOG_CPU_POWER] = {INTEGRAL, METRIC_CPU_ENERGY},
    [LOG_DRAM_POWER] = {INTEGRAL, METRIC_DRAM_ENERGY},
    [LOG_MODULE_POWER] = {INTEGRAL, METRIC_MODULE_ENERGY},
    [LOG_BOARD_POWER] = {INTEGRAL, METRIC_NODE_ENERGY},
};

/* Unlike fmax this is no call, and every row passes through it. */
static void raise_to(double *most, double value)
{
    *most = value > *most ? value : *most;
}

static double rise_of(struct log_total *total, const struct log_samples *log, enum log_field field, double value)
{
    /* A counter starts again when the driver is loaded anew. */
    double rise = fmax(value - total->last_value, 0);
    /* Without times, only the counter shows where one log was appended to another. */
    bool is_jump =
        field == LOG_ENERGY && !log->has_times && total->largest_rise > 0 && rise > PAUSE_FACTOR * total->largest_rise;
    if (rise == 0 || (is_jump && total->skipped_rise == 0)) {
        raise_to(&total->skipped_rise, rise);
        return 0;
    }
    /* Two leaps in a row are the card's real power. */
    double late = is_jump ? total->skipped_rise : 0;
    total->skipped_rise = 0;
    raise_to(&total->largest_rise, rise);
    return rise + late;
}

static double add_to_total(struct log_total *total, const struct log_samples *log, const struct log_sample *sample,
                           enum log_field field)
{
    double value = sample->row.values[field], step = sample->seconds - total->last_seconds;
    if (total->has_started && metrics[field].conversion == RISE)
        total->total += rise_of(total, log, field, value);
    else if (total->has_started && step <= sample->longest_step)
        total->total += (total->last_value + value) / 2 * step;
    total->has_started = true;
    total->last_value = value;
    total->last_seconds = sample->seconds;
    return total->total;
}

static const char *entity_of(const struct log_samples *log, const struct log_sample *sample, enum log_field field)
{
    if (metric_table[metrics[field].metric].scope == SCOPE_GPU)
        return log->gpus.items[sample->gpu].key;
    return log->rows.meters[field] ? log->rows.meters[field] : "";
}

/* It is a counter, or the first reading of a level. */
static void add_other(struct log_readings *readings, struct node *node, const struct log_samples *log,
                      const struct log_sample *sample, enum log_field field)
{
    if (readings->series[field]) {
        readings->series[field]->longest_step = sample->longest_step;
    } else {
        readings->series[field] = node_add_series(node, metrics[field].metric, entity_of(log, sample, field));
        readings->longest_edge = fmin(readings->series[field]->longest_step, log->longest_step);
    }
    if (metrics[field].conversion == LEVEL) {
        readings->levels |= (uint64_t)1 << field;
        series_add_moment(readings->series[field], sample->seconds, sample->row.values[field]);
    } else {
        series_add(readings->series[field], sample->seconds,
                   add_to_total(&readings->totals[field], log, sample, field));
    }
}

void log_readings_add(struct log_readings *readings, struct node *node, const struct log_samples *log,
                      const struct log_sample *sample)
{
    const struct log_row *row = &sample->row;
    uint64_t others = row->fields & ~readings->levels;
    for (uint64_t fields = row->fields & readings->levels; fields; fields &= fields - 1) {
        int field = __builtin_ctzll(fields);
        readings->series[field]->longest_step = sample->longest_step;
        series_add_moment(readings->series[field], sample->seconds, row->values[field]);
    }
    for (; others; others &= others - 1) {
        enum log_field field = (enum log_field)__builtin_ctzll(others);
        if (metrics[field].conversion != NO_METRIC)
            add_other(readings, node, log, sample, field);
        else
            raise_to(&readings->most[field],
                     row->values[field] + (field == LOG_MEMORY_FREE ? log_row_value(row, LOG_MEMORY_USED) : 0));
    }
}

static void describe_chip(const struct log_readings *readings, struct node *node, const char *program,
                          struct gpu_record *gpu)
{
    gpu->shares_system_memory = ANSWER_YES;
    /* Without a rail of its own, the GPU counts only through the module's meter. */
    gpu->integrated = !readings->series[LOG_POWER];
    RECORD_PUT(&node->records, meter, program)->sums_power = true;
    RECORD_PUT(&node->records, host, "")->memory_total_bytes =
        readings->most[LOG_SYSTEM_MEMORY_TOTAL] > 0 ? readings->most[LOG_SYSTEM_MEMORY_TOTAL] : NAN;
}

void log_readings_describe(const struct log_readings *readings, struct node *node, const struct log_samples *log,
                           const struct log_gpu *gpu, int index)
{
    const struct log_identity *identity = &gpu->identity;
    for (size_t field = 0; field < LOG_FIELD_COUNT; field++) {
        struct series *series = readings->series[field];
        if (!series)
            continue;
        series_end_moments(series);
        series->longest_step = readings->longest_edge;
        /* The model passes over a series without readings. */
        series->count = log->rows.withdrawn_fields >> field & 1 ? 0 : series->count;
    }
    double total =
        readings->most[LOG_MEMORY_TOTAL] > 0 ? readings->most[LOG_MEMORY_TOTAL] : readings->most[LOG_MEMORY_FREE];
    struct gpu_record *record = RECORD_PUT(&node->records, gpu, gpu->key);
    record->index = index;
    text_set(&record->name, *identity->name ? identity->name : NULL);
    text_set(&record->sensor, log->rows.form->program);
    text_set(&record->pci_bus_id, *identity->bus_id ? identity->bus_id : NULL);
    record->memory_total_bytes = total > 0 ? total : NAN;
    record->top_clock_hertz = readings->most[LOG_TOP_CLOCK] > 0 ? readings->most[LOG_TOP_CLOCK] : NAN;
    record->default_power_limit_watts =
        readings->most[LOG_DEFAULT_POWER_LIMIT] > 0 ? readings->most[LOG_DEFAULT_POWER_LIMIT] : NAN;
    record->visible = true;
    record->uuid_unknown = !*identity->uuid;
    if (log->rows.form->is_of_one_chip)
        describe_chip(readings, node, log->rows.form->program, record);
}

void log_readings_visit(struct log_readings *readings, const struct log_samples *log, const struct log_sample *sample,
                        const struct node *node, sample_visitor *visit, void *context)
{
    for (uint64_t fields = sample->row.fields; fields; fields &= fields - 1) {
        enum log_field field = (enum log_field)__builtin_ctzll(fields);
        if (metrics[field].conversion == NO_METRIC || !node_series(node, metrics[field].metric, NULL))
            continue;
        double value = metrics[field].conversion == LEVEL ? sample->row.values[field]
                                                          : add_to_total(&readings->totals[field], log, sample, field);
        visit(context, sample->seconds, metrics[field].metric, entity_of(log, sample, field), value);
    }
}
