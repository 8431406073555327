/* Our series under the ids, units and types of perun's sensors. Like perun's, they are of the whole host. */
#include "base/json.h"
#include "base/text.h"
#include "compat/perun/files/host_readings.h"
#include "compat/perun/files/sensor.h"
#include "compat/perun/files/sources.h"
#include "compat/perun/files/totals.h"

#include <math.h>
#include <stdio.h>

struct host_builder {
    struct perun_node *host;
    const struct host_readings *readings;
    const struct perun_request *request;
    const struct summary_node *figures;
};

struct conversion {
    struct perun_scale scale;
    double factor; /* It turns our value, or a counter's rate, into perun's true value. 0 stands for 1. */
};

static struct perun_scale whole_scale(const char *unit, double magnitude, double maximum)
{
    struct perun_scale scale = perun_plain_scale(unit);
    scale.type = perun_type_named("uint64");
    scale.magnitude = magnitude;
    scale.maximum = maximum > 0 ? maximum : 0x1p64;
    scale.fill = 0;
    return scale;
}

static struct perun_scale percent_scale(void)
{
    struct perun_scale scale = perun_plain_scale("%");
    scale.maximum = 100;
    return scale;
}

static struct perun_scale clock_scale(void)
{
    struct perun_scale scale = perun_plain_scale("Hz");
    scale.magnitude = 1e6;
    return scale;
}

static void add_number(struct perun_column *column, double value)
{
    *ARRAY_PUSH(column->numbers) = perun_type_round(column->scale.type, value / column->scale.magnitude);
}

/* Returns the mean, weighted by time. As in perun, a counter's first rate repeats its second. */
static double add_samples(struct perun_node *sensor, const struct timed_readings *track, struct conversion conversion)
{
    const double *times = track->times.items, *values = track->values.items;
    bool counts = metric_table[track->metric].kind == METRIC_COUNTER, is_share = text_equal(conversion.scale.unit, "%");
    double integral = 0, seconds = 0, level = NAN;
    sensor->times.scale = perun_plain_scale("s");
    sensor->values.scale = conversion.scale;
    if (counts && !is_share)
        sensor->counter.scale =
            text_equal(conversion.scale.unit, "W") ? whole_scale("J", 1e-6, 0) : whole_scale("B", 1, 0);
    for (size_t i = 0; i < track->times.count; i++) {
        size_t end = counts && i == 0 ? 1 : i;
        double step = i ? times[i] - times[i - 1] : counts ? 0 : times[0];
        level = counts ? fmax(values[end] - values[end - 1], 0) / (times[end] - times[end - 1]) : values[i];
        level *= conversion.factor > 0 ? conversion.factor : 1;
        integral += level * step;
        seconds += step;
        add_number(&sensor->times, times[i]);
        add_number(&sensor->values, is_share ? fmin(level, 100) : level);
        if (sensor->counter.scale.type)
            add_number(&sensor->counter, values[i] + sensor->counter.scale.magnitude / 2);
    }
    double mean = seconds > 0 ? integral / seconds : level;
    return is_share ? fmin(mean, 100) : mean;
}

static struct perun_source source_of(const struct host_builder *builder, enum metric_id metric, const char *entity,
                                     size_t position)
{
    struct perun_source source = {""};
    perun_source_of(&source, metric, entity, position, &builder->readings->records);
    return source;
}

/* Returns NULL if the sensor has too few readings, or is not wanted. */
static struct perun_node *add_sensor(struct host_builder *builder, struct perun_source source,
                                     const struct timed_readings *track, struct conversion conversion)
{
    const struct perun_request *request = builder->request;
    if (!track || track->times.count < (metric_table[track->metric].kind == METRIC_COUNTER ? 2U : 1U) ||
        (request->keeps_sensor && !request->keeps_sensor(source.id, source.backend, request->context)))
        return NULL;
    struct perun_node *group = perun_child(builder->host, source.device);
    group = group ? group : perun_add_child(builder->host, source.device);
    if (perun_child(group, source.id))
        return NULL;
    struct perun_node *sensor = perun_add_child(group, source.id);
    text_copy(group->device, sizeof(group->device), source.device);
    text_copy(sensor->device, sizeof(sensor->device), source.device);
    json_put(
        sensor->metadata, "source",
        json_textf("jobmeter: %s%s%s", metric_table[track->metric].name, *track->entity ? " of " : "", track->entity));
    double mean = add_samples(sensor, track, conversion);
    const char *quantity = perun_sensor_quantity(sensor);
    perun_put_value(&sensor->metrics, "runtime", perun_plain_scale("s"), "max", builder->readings->seconds);
    if (quantity && !text_equal(quantity, "power"))
        perun_put_value(&sensor->metrics, quantity, conversion.scale, *conversion.scale.unit == '%' ? "mean" : "sum",
                        mean);
    return sensor;
}

static void put_energy(struct perun_metrics *metrics, const char *prefix, double joules)
{
    char type[32];
    snprintf(type, sizeof(type), "%senergy", prefix);
    perun_put_value(metrics, type, perun_plain_scale("J"), "sum", joules);
    snprintf(type, sizeof(type), "%spower", prefix);
    perun_put_value(metrics, type, perun_plain_scale("W"), "sum", joules / perun_value(metrics, "runtime"));
}

static void put_energies(struct perun_node *sensor, const char *prefix, double joules)
{
    if (!sensor)
        return;
    put_energy(&sensor->metrics, "", joules);
    put_energy(&sensor->metrics, prefix, joules);
}

static void add_meters(struct host_builder *builder, enum metric_id metric, const char *prefix)
{
    size_t position = 0;
    ARRAY_EACH (track, builder->readings->tracks) {
        if (track->metric != metric)
            continue;
        struct perun_source source = source_of(builder, metric, track->entity, position++);
        double joules = track->values.count ? track->values.items[track->values.count - 1] : 0;
        if (joules > 0)
            put_energies(add_sensor(builder, source, track, (struct conversion){perun_plain_scale("W")}), prefix,
                         joules);
    }
}

/* Adds only the meters that the summary trusts. */
static void add_all_meters(struct host_builder *builder)
{
    const struct energy_figures *metered = &builder->figures->energy.metered;
    const struct summary_machine *machine = &builder->figures->machine;
    if (figure_known(metered->cpu_joules))
        add_meters(builder, METRIC_CPU_ENERGY, "cpu_");
    if (figure_known(metered->dram_joules))
        add_meters(builder, METRIC_DRAM_ENERGY, "dram_");
    if (metered->joules.value == machine->node_joules.value)
        add_meters(builder, METRIC_NODE_ENERGY, "");
    else if (metered->joules.value == machine->module_joules.value)
        add_meters(builder, METRIC_MODULE_ENERGY, "");
}

static void describe_gpu(struct perun_node *sensor, const struct summary_gpu *gpu)
{
    const char *const texts[][2] = {{"uuid", gpu->uuid}, {"name", gpu->name}, {"vendor", gpu->vendor}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1])
            json_put_text(sensor->metadata, texts[i][0], texts[i][1]);
}

static void add_gpu(struct host_builder *builder, const char *entity, const struct summary_gpu *figures)
{
    const struct {
        enum metric_id metric;
        struct perun_scale scale;
    } parts[] = {
        {METRIC_GPU_POWER, perun_plain_scale("W")},
        {METRIC_GPU_MEMORY, whole_scale("B", 1, figures->memory_total_bytes.value)},
        {METRIC_GPU_UTILIZATION, percent_scale()},
        {METRIC_GPU_CLOCK, clock_scale()},
        {METRIC_GPU_MEMORY_CLOCK, clock_scale()},
    };
    double joules = figures->joules.value;
    for (size_t i = isnan(joules) ? 1 : 0; i < COUNT_OF(parts); i++) {
        const struct timed_readings *track = host_track(builder->readings, parts[i].metric, entity);
        if (i == 0 && !track)
            track = host_track(builder->readings, METRIC_GPU_ENERGY, entity);
        struct perun_node *sensor = add_sensor(builder, source_of(builder, parts[i].metric, entity, 0), track,
                                               (struct conversion){parts[i].scale});
        if (i == 0)
            put_energies(sensor, "gpu_", joules);
        if (sensor)
            describe_gpu(sensor, figures);
    }
}

static struct perun_node *add_plain(struct host_builder *builder, enum metric_id metric, struct conversion conversion)
{
    return add_sensor(builder, source_of(builder, metric, "", 0), host_track(builder->readings, metric, ""),
                      conversion);
}

static void add_machine(struct host_builder *builder)
{
    double cores = builder->figures->system.cpu_count;
    double memory = builder->figures->system.memory_total_bytes;
    if (cores > 0)
        add_plain(builder, METRIC_CPU_BUSY, (struct conversion){percent_scale(), 100 / cores});
    add_sensor(builder, source_of(builder, METRIC_CPU_BUSY, "", 0), host_track(builder->readings, METRIC_CPU_USE, ""),
               (struct conversion){percent_scale()});
    add_plain(builder, METRIC_CPU_CLOCK, (struct conversion){clock_scale()});
    struct perun_node *ram = add_plain(builder, METRIC_MEMORY_USED, (struct conversion){whole_scale("B", 1, 0)});
    if (ram && memory > 0)
        json_put(ram->metadata, "total", json_textf("%.0f", memory));
    ARRAY_EACH (track, builder->readings->tracks) {
        struct perun_source source;
        if (perun_source_of(&source, track->metric, track->entity, 0, &builder->readings->records) &&
            text_is_one_of(source.device, (const char *const[]){"disk", "net", NULL}))
            add_sensor(builder, source, track, (struct conversion){perun_plain_scale("B/s")});
    }
}

void perun_add_sensors(struct perun_node *host, const struct host_readings *readings,
                       const struct perun_request *request)
{
    const struct summary *summary = readings->summary;
    struct host_builder builder = {host, readings, request, &summary->nodes.items[0]};
    add_all_meters(&builder);
    for (size_t i = 0; i < readings->gpus.count && i < summary->gpus.count; i++)
        add_gpu(&builder, readings->gpus.items[i], &summary->gpus.items[i]);
    add_machine(&builder);
    ARRAY_EACH (group, host->children)
        perun_join_children(group);
    perun_put_value(&host->metrics, "runtime", perun_plain_scale("s"), "max", readings->seconds);
    /* A meter of the whole node holds the others. */
    const struct perun_node *whole = perun_child(host, "node");
    if (whole)
        put_energy(&host->metrics, "", perun_value(&whole->metrics, "energy"));
    perun_join_children(host);
}
