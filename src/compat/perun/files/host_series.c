#include "compat/perun/files/host_series.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define TOLERATED_DISAGREEMENT 2e-4

struct viewer {
    struct host_view view;
    json_t *system;
    bool is_ours;
};

static json_t *record_for(json_t *records, const char *kind, const char *id)
{
    json_t *known = records_get(records, kind, id);
    return known ? known : records_add(records, kind, id);
}

static struct host_series *add_levels(struct viewer *viewer, const struct perun_node *sensor, enum metric_id metric,
                                      const char *entity)
{
    struct host_series *series = ARRAY_PUSH(viewer->view.series);
    *series = (struct host_series){metric, xstrdup(entity), perun_sensor_levels(sensor),
                                   !viewer->is_ours && metric_table[metric].kind == METRIC_GAUGE};
    return series;
}

/* The samples give its course, and `total`, where it is known, its end. */
static void add_counter(struct viewer *viewer, const struct perun_node *sensor, enum metric_id metric,
                        const char *entity, double total)
{
    struct perun_levels *samples = &add_levels(viewer, sensor, metric, entity)->samples;
    double integral = samples->count ? samples->integrals[samples->count - 1] : 0;
    bool is_scaled = total >= 0 && total < 1e30;
    for (size_t i = 0; i < samples->count; i++) {
        double share = integral > 0 ? samples->integrals[i] / integral : (double)(i + 1 == samples->count);
        samples->levels[i] = is_scaled ? total * share : samples->integrals[i];
        samples->levels[i] =
            text_equal(metric_table[metric].unit, "B") ? round(samples->levels[i]) : samples->levels[i];
    }
}

static void add_meter(struct viewer *viewer, const struct perun_node *sensor)
{
    /* A meter of any other device overlaps these, and perun does not add it up either. */
    enum metric_id metric = text_equal(sensor->device, "cpu")    ? METRIC_CPU_ENERGY
                            : text_equal(sensor->device, "ram")  ? METRIC_DRAM_ENERGY
                            : text_equal(sensor->device, "node") ? METRIC_NODE_ENERGY
                                                                 : METRIC_PLATFORM_ENERGY;
    if (metric == METRIC_PLATFORM_ENERGY && !text_equal(sensor->device, "socket"))
        return;
    char *entity = xformat(PERUN_SENSOR_NAME "/%s", sensor->id);
    add_counter(viewer, sensor, metric, entity, perun_value(&sensor->metrics, "energy"));
    free(entity);
}

static double trapezoid_of(const struct perun_levels *samples)
{
    double sum = 0;
    for (size_t i = 1; i < samples->count; i++)
        sum += (samples->levels[i - 1] + samples->levels[i]) / 2 * (samples->times[i] - samples->times[i - 1]);
    return sum;
}

static json_t *gpu_record(struct viewer *viewer, const struct perun_node *sensor, const char *name)
{
    const char *uuid = perun_metadata_text(sensor, "uuid", NULL);
    json_t *records = viewer->view.records;
    size_t known = json_object_size(records_of(records, RECORD_GPU));
    json_t *record = record_for(records, RECORD_GPU, uuid ? uuid : name);
    if (json_object_get(record, "index"))
        return record;
    bool is_cuda = text_starts_with(name, "CUDA:");
    json_put_number(record, "index",
                    is_cuda ? (double)(strtoul(name + strlen("CUDA:"), NULL, 10) % 65536) : (double)known);
    json_put_text(record, "name", perun_metadata_text(sensor, "name", NULL));
    json_put_text(record, "vendor", perun_metadata_text(sensor, "vendor", is_cuda ? "NVIDIA" : "AMD"));
    json_put_text(record, "sensor", PERUN_SENSOR_NAME);
    json_put(record, "visible", json_true());
    json_put(record, "uuid_unknown", json_boolean(!uuid));
    return record;
}

static void add_gpu_sensor(struct viewer *viewer, const struct perun_node *sensor)
{
    static const struct {
        const char *suffix, *unit;
        enum metric_id metric;
    } parts[] = {{"_CLOCK_SM", "Hz", METRIC_GPU_CLOCK}, {"_CLOCK_MEM", "Hz", METRIC_GPU_MEMORY_CLOCK},
                 {"_MEM", "B", METRIC_GPU_MEMORY},      {"_UTIL", "%", METRIC_GPU_UTILIZATION},
                 {"_POWER", "W", METRIC_GPU_POWER},     {"", "W", METRIC_GPU_POWER}};
    const struct perun_scale *scale = &sensor->values.scale;
    size_t at = 0;
    while (at < COUNT_OF(parts) &&
           !(text_ends_with(sensor->id, parts[at].suffix) && text_equal(scale->unit, parts[at].unit)))
        at++;
    if (at == COUNT_OF(parts))
        return;
    char *name = xformat("%.*s", (int)(strlen(sensor->id) - strlen(parts[at].suffix)), sensor->id);
    const char *entity = perun_metadata_text(sensor, "uuid", name);
    json_t *record = gpu_record(viewer, sensor, name);
    double top = scale->maximum * scale->magnitude, joules = perun_value(&sensor->metrics, "energy");
    const struct host_series *series = add_levels(viewer, sensor, parts[at].metric, entity);
    if (parts[at].metric == METRIC_GPU_MEMORY && top > 0 && top < 1e15)
        json_put_number(record, "memory_total_bytes", top);
    if (parts[at].metric == METRIC_GPU_CLOCK && top > 0 && top < 1e11)
        json_put_number(record, "top_clock_hertz", top);
    /* perun sums the power readings, as the model will. Ours may come from the GPU's counter. */
    if (parts[at].metric == METRIC_GPU_POWER &&
        (viewer->is_ours || fabs(trapezoid_of(&series->samples) - joules) > TOLERATED_DISAGREEMENT * joules))
        add_counter(viewer, sensor, METRIC_GPU_ENERGY, entity, joules);
    free(name);
}

/* perun 1.0 lists partitions, and the devices that are built on disks, beside the disks themselves. */
static bool repeats_traffic(const struct perun_node *group, const struct perun_node *sensor, const char *device)
{
    static const char *const stacked[] = {"dm-", "md", "loop", "zram"};
    if (text_equal(sensor->device, "net"))
        return text_equal(device, "lo");
    for (size_t i = 0; i < COUNT_OF(stacked); i++)
        if (text_starts_with(device, stacked[i]))
            return true;
    size_t length = strlen(sensor->id), stem = length;
    while (stem && isdigit((unsigned char)sensor->id[stem - 1]))
        stem--;
    if (stem == length || stem < 2)
        return false;
    stem -= sensor->id[stem - 1] == 'p' && isdigit((unsigned char)sensor->id[stem - 2]);
    char *disk = xformat("%.*s", (int)stem, sensor->id);
    bool is_partition = perun_child(group, disk) != NULL;
    free(disk);
    return is_partition;
}

static void add_traffic(struct viewer *viewer, const struct perun_node *group, const struct perun_node *sensor,
                        const char *quantity)
{
    static const struct {
        const char *quantity;
        enum metric_id metric;
    } kinds[] = {{"disk_read", METRIC_DISK_READ},
                 {"disk_write", METRIC_DISK_WRITTEN},
                 {"net_read", METRIC_NETWORK_RECEIVED},
                 {"net_write", METRIC_NETWORK_SENT}};
    const char *device = strstr(sensor->id, "BYTES_");
    device = device ? device + strlen("BYTES_") : "all";
    const struct perun_numbers *counted = &sensor->counter.numbers;
    double total = counted->count ? counted->items[counted->count - 1] - counted->items[0] : NAN;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(quantity, kinds[i].quantity) && (viewer->is_ours || !repeats_traffic(group, sensor, device)))
            add_counter(viewer, sensor, kinds[i].metric, device, total * sensor->counter.scale.magnitude);
}

static void add_sensor(struct viewer *viewer, const struct perun_node *group, const struct perun_node *sensor)
{
    const char *quantity = perun_sensor_quantity(sensor);
    if (text_equal(sensor->device, "gpu")) {
        add_gpu_sensor(viewer, sensor);
    } else if (text_equal(sensor->id, "CPU_FREQ") || text_equal(sensor->id, "CPU_FREQ_0")) {
        add_levels(viewer, sensor, METRIC_CPU_CLOCK, "");
    } else if (!quantity) {
        return;
    } else if (text_equal(quantity, "power")) {
        add_meter(viewer, sensor);
    } else if (text_equal(quantity, "dram_mem")) {
        add_levels(viewer, sensor, METRIC_MEMORY_USED, "");
        json_put_number(viewer->system, "memory_total_bytes", perun_metadata_number(sensor, "total"));
    } else if (text_equal(sensor->id, "CPU_USAGE")) {
        /* Of CPU_USAGE_0, CPU_USAGE_1 and so on, perun really reads only one, so they say nothing of the host. */
        add_levels(viewer, sensor, METRIC_CPU_USE, "");
    } else {
        add_traffic(viewer, group, sensor, quantity);
    }
}

/* A round describes its first host only. Before 0.9.1, the processor's meter describes the processor. */
static void describe_system(json_t *system, const struct perun_node *round, const struct perun_node *host)
{
    const char *described = perun_metadata_text(round, "hostname", perun_metadata_text(round, "node", ""));
    const struct perun_node *cpus = perun_child(host, "cpu");
    const struct perun_node *meter = cpus ? perun_child(cpus, "cpu_0_package-0") : NULL;
    const struct perun_node *witnesses[] = {host, meter, text_equal(described, host->id) ? round : NULL};
    for (size_t i = COUNT_OF(witnesses); i-- > 0;) {
        if (!witnesses[i])
            continue;
        double cores =
            fmax(perun_metadata_number(witnesses[i], "core_count"), perun_metadata_number(witnesses[i], "count"));
        const char *model =
            perun_metadata_text(witnesses[i], "brand_raw", perun_metadata_text(witnesses[i], "processor", ""));
        if (cores >= 1 && cores < 1e6)
            json_put_number(system, "cpu_count", cores);
        if (*model)
            json_put_text(system, "cpu_model", model);
    }
}

struct host_view perun_view_host(const struct perun_node *run, const struct perun_node *round,
                                 const struct perun_node *host)
{
    struct viewer viewer = {.view.records = json_object(), .is_ours = json_object_get(run->metadata, PERUN_WRITER_KEY)};
    viewer.system = record_for(viewer.view.records, RECORD_HOST, "");
    describe_system(viewer.system, round, host);
    ARRAY_EACH (group, host->children)
        ARRAY_EACH (sensor, group->children)
            if (sensor->values.numbers.count)
                add_sensor(&viewer, group, sensor);
    return viewer.view;
}

void host_view_free(struct host_view *view)
{
    ARRAY_EACH (series, view->series) {
        free(series->entity);
        perun_levels_free(&series->samples);
    }
    free(view->series.items);
    json_decref(view->records);
}
