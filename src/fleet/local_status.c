#include "fleet/local_status.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/names.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* A status has the same text in a table as in JSON, which allows no broken UTF-8. */
static char *copy_as_utf8(const char *text)
{
    struct buffer clean = {0};
    if (!text)
        return NULL;
    text_append_utf8(&clean, text);
    return buffer_take(&clean);
}

static int compare_entities(const void *a, const void *b, void *records)
{
    const struct gpu_record *left = RECORD_GET(records, gpu, *(char *const *)a);
    const struct gpu_record *right = RECORD_GET(records, gpu, *(char *const *)b);
    int order = gpu_compare(left->vendor, integer_or(left->index, 0), right->vendor, integer_or(right->index, 0));
    return order ? order : (left > right) - (left < right);
}

struct name_list status_gpu_entities(const struct latest_values *latest)
{
    struct name_list entities = {0};
    ARRAY_EACH (gpu, latest->records.of.gpu)
        name_list_add(&entities, gpu->id);
    if (entities.count)
        qsort_r((void *)entities.items, entities.count, sizeof(char *), compare_entities, (void *)&latest->records);
    return entities;
}

static double age_of(const struct latest_values *latest, const char *entity)
{
    static const enum metric_id gauges[] = {METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY, METRIC_GPU_TEMPERATURE,
                                            METRIC_GPU_POWER, METRIC_GPU_UNKNOWN_PROCESSES};
    double newest = NAN;
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        ARRAY_EACH (series, latest->series[gauges[i]])
            if (text_equal(series->entity, entity))
                newest = fmax(newest, series->time);
    return latest->now - newest;
}

static enum gpu_state state_of(const struct latest_values *latest, const struct gpu_record *record, double age)
{
    char id[160];
    snprintf(id, sizeof(id), "%s/%s", text_or(record->sensor, ""), record->id);
    if (RECORD_GET(&latest->records, trouble, id)->exists)
        return GPU_LOST;
    if (!record->visible)
        return GPU_HIDDEN;
    if (!(age <= latest->stale_after))
        return GPU_STALE;
    return latest_values_value(latest, METRIC_GPU_ASLEEP, record->id) == 1 ? GPU_ASLEEP : GPU_OK;
}

static void describe_gpu(struct status_gpu *gpu, const struct gpu_record *record)
{
    gpu->index = number_of(record->index);
    gpu->uuid = copy_as_utf8(text_or(record->uuid, record->id));
    gpu->name = copy_as_utf8(record->name);
    gpu->vendor = copy_as_utf8(record->vendor);
    gpu->pci_bus_id = copy_as_utf8(record->pci_bus_id);
    gpu->memory_total_bytes = record->memory_total_bytes;
    gpu->shares_system_memory = answer_of(record->shares_system_memory == ANSWER_YES);
    /* The other drivers are read through each process's descriptors, which only its owner and root may see. */
    gpu->sees_all_processes = text_equal(record->vendor, VENDOR_NVIDIA) || geteuid() == 0;
    gpu->nvlink_peers.exists = record->nvlink_peers.exists;
    ARRAY_EACH (peer, record->nvlink_peers)
        *ARRAY_PUSH(gpu->nvlink_peers) =
            (struct status_peer){copy_as_utf8(peer->kind), copy_as_utf8(peer->pci_bus_id), peer->links};
    gpu->mig_slices.exists = record->mig_slices.exists;
    ARRAY_EACH (slice, record->mig_slices)
        *ARRAY_PUSH(gpu->mig_slices) = (struct status_slice){.uuid = copy_as_utf8(slice->uuid),
                                                             .name = copy_as_utf8(slice->name),
                                                             .gpu_instance = slice->gpu_instance,
                                                             .share = slice->share,
                                                             .memory_total_bytes = slice->memory_total_bytes,
                                                             .memory_used_bytes = NAN};
}

static void add_readings(struct status_gpu *gpu, const struct latest_values *latest, const char *entity)
{
    gpu->utilization_percent = round(latest_values_value(latest, METRIC_GPU_UTILIZATION, entity) * 10) / 10;
    gpu->memory_used_bytes = latest_values_value(latest, METRIC_GPU_MEMORY, entity);
    gpu->temperature_celsius = latest_values_value(latest, METRIC_GPU_TEMPERATURE, entity);
    gpu->power_watts = latest_values_value(latest, METRIC_GPU_POWER, entity);
    gpu->power_limit_watts = latest_values_value(latest, METRIC_GPU_POWER_LIMIT, entity);
    ARRAY_EACH (slice, gpu->mig_slices)
        slice->memory_used_bytes = latest_values_value(latest, METRIC_GPU_SLICE_MEMORY, text_or(slice->uuid, ""));
    gpu->process_count = latest_values_value(latest, METRIC_GPU_JOB_PROCESSES, entity) +
                         latest_values_value(latest, METRIC_GPU_OTHER_PROCESSES, entity) +
                         latest_values_value(latest, METRIC_GPU_UNKNOWN_PROCESSES, entity);
    const struct gpu_processes_record *listed = RECORD_GET(&latest->records, gpu_processes, entity);
    if (!listed->exists || isnan(gpu->process_count))
        return;
    gpu->processes.exists = true;
    ARRAY_EACH (process, listed->processes)
        *ARRAY_PUSH(gpu->processes) =
            (struct status_process){process->pid, copy_as_utf8(process->name), process->memory_bytes};
}

static void identify_peers(struct machine_status *status, struct status_gpu *gpu)
{
    ARRAY_EACH (peer, gpu->nvlink_peers) {
        const struct status_gpu *other = status_find_peer(status, peer);
        if (!other)
            continue;
        text_set(&peer->uuid, other->uuid);
        /* Older drivers give the address but not the kind. */
        text_set(&peer->kind, "gpu");
    }
}

static void add_gpus(struct machine_status *status, const struct latest_values *latest)
{
    struct name_list entities = status_gpu_entities(latest);
    ARRAY_EACH (entity, entities) {
        const struct gpu_record *record = RECORD_GET(&latest->records, gpu, *entity);
        struct status_gpu *gpu = status_gpu_init(ARRAY_PUSH(status->gpus));
        double age = age_of(latest, *entity);
        describe_gpu(gpu, record);
        gpu->state = xstrdup(gpu_state_name(state_of(latest, record, age)));
        gpu->age_seconds = round(age * 1000) / 1000;
        if (status_gpu_is_read(gpu))
            add_readings(gpu, latest, *entity);
    }
    name_list_free(&entities);
    ARRAY_EACH (gpu, status->gpus)
        identify_peers(status, gpu);
}

static void add_problem(struct machine_status *status, const char *sensor, const char *reason, const char *fix)
{
    static const char *const shown[] = {GPU_SENSOR_NAMES, "cpu", "memory", NULL};
    if (sensor && text_is_one_of(sensor, shown))
        *ARRAY_PUSH(status->problems) =
            (struct status_problem){xstrdup(sensor), copy_as_utf8(reason), copy_as_utf8(fix)};
}

struct machine_status status_of(const struct latest_values *latest)
{
    const struct host_record *host = RECORD_ONLY(&latest->records, host);
    double age = latest->now - latest->sampled;
    struct machine_status status = {
        .schema = STATUS_SCHEMA,
        .host = copy_as_utf8(latest->host),
        .time = isfinite(age) ? xstrdup(clock_format(clock_unix() - age).text) : NULL,
        .age_seconds = round(age * 1000) / 1000,
        .stale_after_seconds = latest->stale_after,
        .cpu_count = host->cpu_count,
        .cpu_percent = round(latest_values_cpu_percent(latest) * 10) / 10,
        .memory_used_bytes = latest_values_value(latest, METRIC_MEMORY_USED, ""),
        .memory_total_bytes = host->memory_total_bytes,
    };
    add_gpus(&status, latest);
    ARRAY_EACH (sensor, latest->records.of.sensor)
        if (sensor->state == SENSOR_FAILED || sensor->state == SENSOR_DENIED)
            add_problem(&status, sensor->id, sensor->reason, sensor->fix);
    ARRAY_EACH (trouble, latest->records.of.trouble)
        add_problem(&status, trouble->sensor, trouble->reason, NULL);
    object_round(machine_status_type(), &status);
    return status;
}
