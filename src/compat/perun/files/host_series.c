#include "compat/perun/files/host_series.h"

#include "base/text.h"
#include "model/names.h"
#include "model/records.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define TOLERATED_DISAGREEMENT 2e-4

struct view_builder {
    struct host_view view;
    struct host_record *system;
    bool is_ours;
};

static struct host_series *add_levels(struct view_builder *builder, const struct perun_node *sensor,
                                      enum metric_id metric, const char *entity)
{
    struct host_series *series = ARRAY_PUSH(builder->view.series);
    *series = (struct host_series){metric, xstrdup(entity), perun_sensor_levels(sensor),
                                   !builder->is_ours && metric_table[metric].kind == METRIC_GAUGE};
    return series;
}

/* The samples give its course, and `total`, where it is known, its end. */
static void add_counter(struct view_builder *builder, const struct perun_node *sensor, enum metric_id metric,
                        const char *entity, double total)
{
    struct perun_levels *samples = &add_levels(builder, sensor, metric, entity)->samples;
    double integral = samples->count ? samples->integrals[samples->count - 1] : 0;
    bool is_scaled = total >= 0 && total < 1e30;
    for (size_t i = 0; i < samples->count; i++) {
        double share = integral > 0 ? samples->integrals[i] / integral : (double)(i + 1 == samples->count);
        samples->levels[i] = is_scaled ? total * share : samples->integrals[i];
        samples->levels[i] =
            text_equal(metric_table[metric].unit, "B") ? round(samples->levels[i]) : samples->levels[i];
    }
}

static void add_meter(struct view_builder *builder, const struct perun_node *sensor)
{
    /* A meter of any other device overlaps these, and perun does not add it up either. */
    enum metric_id metric = text_equal(sensor->device, "cpu")    ? METRIC_CPU_ENERGY
                            : text_equal(sensor->device, "ram")  ? METRIC_DRAM_ENERGY
                            : text_equal(sensor->device, "node") ? METRIC_NODE_ENERGY
                                                                 : METRIC_PLATFORM_ENERGY;
    if (metric == METRIC_PLATFORM_ENERGY && !text_equal(sensor->device, "socket"))
        return;
    char *entity = xformat(PERUN_SENSOR_NAME "/%s", sensor->id);
    add_counter(builder, sensor, metric, entity, perun_value(&sensor->metrics, "energy"));
    free(entity);
}

static double trapezoid_of(const struct perun_levels *samples)
{
    double sum = 0;
    for (size_t i = 1; i < samples->count; i++)
        sum += (samples->levels[i - 1] + samples->levels[i]) / 2 * (samples->times[i] - samples->times[i - 1]);
    return sum;
}

static struct gpu_record *find_or_add_gpu(struct view_builder *builder, const struct perun_node *sensor,
                                          const char *name)
{
    const char *uuid = perun_metadata_text(sensor, "uuid", NULL);
    size_t known = builder->view.records.of.gpu.count;
    struct gpu_record *gpu = RECORD_EDIT(&builder->view.records, gpu, text_or(uuid, name));
    if (gpu->index != NO_INTEGER)
        return gpu;
    bool is_cuda = text_starts_with(name, "CUDA:");
    gpu->index = (int)(is_cuda ? strtoul(name + strlen("CUDA:"), NULL, 10) % 65536 : known);
    text_set(&gpu->name, perun_metadata_text(sensor, "name", NULL));
    text_set(&gpu->vendor, perun_metadata_text(sensor, "vendor", is_cuda ? VENDOR_NVIDIA : VENDOR_AMD));
    text_set(&gpu->sensor, PERUN_SENSOR_NAME);
    gpu->visible = true;
    gpu->uuid_unknown = !uuid;
    return gpu;
}

static void add_gpu_sensor(struct view_builder *builder, const struct perun_node *sensor)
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
    struct gpu_record *record = find_or_add_gpu(builder, sensor, name);
    double top = scale->maximum * scale->magnitude, joules = perun_value(&sensor->metrics, "energy");
    const struct host_series *series = add_levels(builder, sensor, parts[at].metric, entity);
    if (parts[at].metric == METRIC_GPU_MEMORY && top > 0 && top < 1e15)
        record->memory_total_bytes = top;
    if (parts[at].metric == METRIC_GPU_CLOCK && top > 0 && top < 1e11)
        record->top_clock_hertz = top;
    /* perun sums the power readings, as the model will. Ours may come from the GPU's counter. */
    if (parts[at].metric == METRIC_GPU_POWER &&
        (builder->is_ours || fabs(trapezoid_of(&series->samples) - joules) > TOLERATED_DISAGREEMENT * joules))
        add_counter(builder, sensor, METRIC_GPU_ENERGY, entity, joules);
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

static void add_traffic(struct view_builder *builder, const struct perun_node *group, const struct perun_node *sensor,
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
        if (text_equal(quantity, kinds[i].quantity) && (builder->is_ours || !repeats_traffic(group, sensor, device)))
            add_counter(builder, sensor, kinds[i].metric, device, total * sensor->counter.scale.magnitude);
}

static void add_sensor(struct view_builder *builder, const struct perun_node *group, const struct perun_node *sensor)
{
    const char *quantity = perun_sensor_quantity(sensor);
    if (text_equal(sensor->device, "gpu")) {
        add_gpu_sensor(builder, sensor);
    } else if (text_equal(sensor->id, "CPU_FREQ") || text_equal(sensor->id, "CPU_FREQ_0")) {
        add_levels(builder, sensor, METRIC_CPU_CLOCK, "");
    } else if (!quantity) {
        return;
    } else if (text_equal(quantity, "power")) {
        add_meter(builder, sensor);
    } else if (text_equal(quantity, "dram_mem")) {
        add_levels(builder, sensor, METRIC_MEMORY_USED, "");
        builder->system->memory_total_bytes = perun_metadata_number(sensor, "total");
    } else if (text_equal(sensor->id, "CPU_USAGE")) {
        /* Of CPU_USAGE_0, CPU_USAGE_1 and so on, perun really reads only one, so they say nothing of the host. */
        add_levels(builder, sensor, METRIC_CPU_USE, "");
    } else {
        add_traffic(builder, group, sensor, quantity);
    }
}

/* A round describes its first host only. Before 0.9.1, the processor's meter describes the processor. */
static void describe_system(struct host_record *system, const struct perun_node *round, const struct perun_node *host)
{
    const char *described = perun_metadata_text(round, "hostname", perun_metadata_text(round, "node", ""));
    const struct perun_node *cpus = perun_child(host, "cpu");
    const struct perun_node *meter = cpus ? perun_child(cpus, "cpu_0_package-0") : NULL;
    const struct perun_node *describers[] = {host, meter, text_equal(described, host->id) ? round : NULL};
    for (size_t i = COUNT_OF(describers); i-- > 0;) {
        if (!describers[i])
            continue;
        double cores =
            fmax(perun_metadata_number(describers[i], "core_count"), perun_metadata_number(describers[i], "count"));
        const char *model =
            perun_metadata_text(describers[i], "brand_raw", perun_metadata_text(describers[i], "processor", ""));
        if (cores >= 1 && cores < 1e6)
            system->cpu_count = cores;
        if (*model)
            text_set(&system->cpu_model, model);
    }
}

struct host_view perun_view_host(const struct perun_node *run, const struct perun_node *round,
                                 const struct perun_node *host)
{
    struct view_builder builder = {.is_ours = json_object_get(run->metadata, PERUN_WRITER_KEY)};
    builder.system = RECORD_PUT(&builder.view.records, host, "");
    describe_system(builder.system, round, host);
    ARRAY_EACH (group, host->children)
        ARRAY_EACH (sensor, group->children)
            if (sensor->values.numbers.count)
                add_sensor(&builder, group, sensor);
    return builder.view;
}

void host_view_free(struct host_view *view)
{
    ARRAY_EACH (series, view->series) {
        free(series->entity);
        perun_levels_free(&series->samples);
    }
    free(view->series.items);
    records_free(&view->records);
}
