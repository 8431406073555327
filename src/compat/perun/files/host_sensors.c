/* Our series under the ids, units and types of perun's sensors. Like perun's, they are of the whole host. */
#include "base/json.h"
#include "base/text.h"
#include "compat/perun/files/host_readings.h"
#include "compat/perun/files/sensor.h"
#include "compat/perun/files/sources.h"
#include "compat/perun/files/totals.h"

#include <math.h>
#include <stdio.h>

struct maker {
    struct perun_node *host;
    const struct host_readings *readings;
    const struct perun_request *request;
    const json_t *figures; /* The node in its summary. */
};

struct recipe {
    struct perun_scale scale;
    double factor; /* From our value, or a counter's rate, to its true value. 0 is 1. */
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
static double add_samples(struct perun_node *sensor, const struct track *track, struct recipe recipe)
{
    const double *times = track->times.items, *values = track->values.items;
    bool counts = metric_table[track->metric].kind == METRIC_COUNTER, is_share = text_equal(recipe.scale.unit, "%");
    double integral = 0, seconds = 0, level = NAN;
    sensor->times.scale = perun_plain_scale("s");
    sensor->values.scale = recipe.scale;
    if (counts && !is_share)
        sensor->counter.scale = text_equal(recipe.scale.unit, "W") ? whole_scale("J", 1e-6, 0) : whole_scale("B", 1, 0);
    for (size_t i = 0; i < track->times.count; i++) {
        size_t end = counts && i == 0 ? 1 : i;
        double step = i ? times[i] - times[i - 1] : counts ? 0 : times[0];
        level = counts ? fmax(values[end] - values[end - 1], 0) / (times[end] - times[end - 1]) : values[i];
        level *= recipe.factor > 0 ? recipe.factor : 1;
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

static struct perun_source source_of(enum metric_id metric, const char *entity, size_t position, const json_t *gpu)
{
    struct perun_source source = {""};
    perun_source_of(&source, metric, entity, position, gpu);
    return source;
}

/* NULL if it has too few readings, or is not wanted. */
static struct perun_node *add_sensor(struct maker *maker, struct perun_source source, const struct track *track,
                                     struct recipe recipe)
{
    const struct perun_request *request = maker->request;
    if (!track || track->times.count < (metric_table[track->metric].kind == METRIC_COUNTER ? 2U : 1U) ||
        (request->keeps_sensor && !request->keeps_sensor(source.id, source.backend, request->context)))
        return NULL;
    struct perun_node *group = perun_child(maker->host, source.device);
    group = group ? group : perun_add_child(maker->host, source.device);
    if (perun_child(group, source.id))
        return NULL;
    struct perun_node *sensor = perun_add_child(group, source.id);
    text_copy(group->device, sizeof(group->device), source.device);
    text_copy(sensor->device, sizeof(sensor->device), source.device);
    json_put(
        sensor->metadata, "source",
        json_textf("jobmeter: %s%s%s", metric_table[track->metric].name, *track->entity ? " of " : "", track->entity));
    double mean = add_samples(sensor, track, recipe);
    const char *quantity = perun_sensor_quantity(sensor);
    perun_put_value(&sensor->metrics, "runtime", perun_plain_scale("s"), "max", maker->readings->seconds);
    if (quantity && !text_equal(quantity, "power"))
        perun_put_value(&sensor->metrics, quantity, recipe.scale, *recipe.scale.unit == '%' ? "mean" : "sum", mean);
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

static void add_meters(struct maker *maker, enum metric_id metric, const char *prefix)
{
    size_t position = 0;
    ARRAY_EACH (track, maker->readings->tracks) {
        if (track->metric != metric)
            continue;
        struct perun_source source = source_of(metric, track->entity, position++, NULL);
        double joules = track->values.count ? track->values.items[track->values.count - 1] : 0;
        if (joules > 0)
            put_energies(add_sensor(maker, source, track, (struct recipe){perun_plain_scale("W")}), prefix, joules);
    }
}

/* Only those that the summary trusts. */
static void add_all_meters(struct maker *maker)
{
    double total = json_number_at(maker->figures, "energy/metered/joules");
    if (json_is_number(json_at(maker->figures, "energy/metered/cpu_joules")))
        add_meters(maker, METRIC_CPU_ENERGY, "cpu_");
    if (json_is_number(json_at(maker->figures, "energy/metered/dram_joules")))
        add_meters(maker, METRIC_DRAM_ENERGY, "dram_");
    if (total == json_number_at(maker->figures, "machine/node_joules"))
        add_meters(maker, METRIC_NODE_ENERGY, "");
    else if (total == json_number_at(maker->figures, "machine/module_joules"))
        add_meters(maker, METRIC_MODULE_ENERGY, "");
}

static void add_gpu(struct maker *maker, const char *entity, const json_t *figures)
{
    const struct {
        enum metric_id metric;
        struct perun_scale scale;
    } parts[] = {
        {METRIC_GPU_POWER, perun_plain_scale("W")},
        {METRIC_GPU_MEMORY, whole_scale("B", 1, json_number_at(figures, "memory_total_bytes"))},
        {METRIC_GPU_UTILIZATION, percent_scale()},
        {METRIC_GPU_CLOCK, clock_scale()},
        {METRIC_GPU_MEMORY_CLOCK, clock_scale()},
    };
    double joules = json_number_at(figures, "joules");
    for (size_t i = isnan(joules) ? 1 : 0; i < COUNT_OF(parts); i++) {
        const struct track *track = host_track(maker->readings, parts[i].metric, entity);
        if (i == 0 && !track)
            track = host_track(maker->readings, METRIC_GPU_ENERGY, entity);
        struct perun_node *sensor =
            add_sensor(maker, source_of(parts[i].metric, entity, 0, figures), track, (struct recipe){parts[i].scale});
        if (i == 0)
            put_energies(sensor, "gpu_", joules);
        for (const char *const *key = (const char *const[]){"uuid", "name", "vendor", NULL}; sensor && *key; key++)
            if (json_is_string(json_object_get(figures, *key)))
                json_object_set(sensor->metadata, *key, json_object_get(figures, *key));
    }
}

static struct perun_node *add_plain(struct maker *maker, enum metric_id metric, struct recipe recipe)
{
    return add_sensor(maker, source_of(metric, "", 0, NULL), host_track(maker->readings, metric, ""), recipe);
}

static void add_machine(struct maker *maker)
{
    double cores = json_number_at(maker->figures, "system/cpu_count");
    double memory = json_number_at(maker->figures, "system/memory_total_bytes");
    if (cores > 0)
        add_plain(maker, METRIC_CPU_BUSY, (struct recipe){percent_scale(), 100 / cores});
    add_sensor(maker, source_of(METRIC_CPU_BUSY, "", 0, NULL), host_track(maker->readings, METRIC_CPU_USE, ""),
               (struct recipe){percent_scale()});
    add_plain(maker, METRIC_CPU_CLOCK, (struct recipe){clock_scale()});
    struct perun_node *ram = add_plain(maker, METRIC_MEMORY_USED, (struct recipe){whole_scale("B", 1, 0)});
    if (ram && memory > 0)
        json_put(ram->metadata, "total", json_textf("%.0f", memory));
    ARRAY_EACH (track, maker->readings->tracks) {
        struct perun_source source;
        if (perun_source_of(&source, track->metric, track->entity, 0, NULL) &&
            text_is_one_of(source.device, (const char *const[]){"disk", "net", NULL}))
            add_sensor(maker, source, track, (struct recipe){perun_plain_scale("B/s")});
    }
}

void perun_add_sensors(struct perun_node *host, const struct host_readings *readings,
                       const struct perun_request *request)
{
    struct maker maker = {host, readings, request, json_at(readings->summary, "nodes/0")};
    size_t index;
    json_t *entity;
    add_all_meters(&maker);
    json_array_foreach (readings->gpus, index, entity)
        add_gpu(&maker, json_string_value(entity), json_array_get(json_at(readings->summary, "gpus"), index));
    add_machine(&maker);
    ARRAY_EACH (group, host->children)
        perun_join_children(group);
    perun_put_value(&host->metrics, "runtime", perun_plain_scale("s"), "max", readings->seconds);
    /* A meter of the whole node holds the others. */
    const struct perun_node *whole = perun_child(host, "node");
    if (whole)
        put_energy(&host->metrics, "", perun_value(&whole->metrics, "energy"));
    perun_join_children(host);
}
