#include "fleet/status.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define STATUS_SCHEMA 1

static double newest_gauge(const struct latest_values *latest_values, const char *entity)
{
    static const enum metric_id signs[] = {METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY, METRIC_GPU_TEMPERATURE,
                                           METRIC_GPU_POWER, METRIC_GPU_UNKNOWN_PROCESSES};
    double newest = NAN;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        ARRAY_EACH (level, latest_values->levels[signs[i]])
            if (text_equal(level->entity, entity))
                newest = fmax(newest, level->time);
    return newest;
}

static const char *state_of(const struct latest_values *latest_values, const struct latest_values_gpu *gpu)
{
    char id[160];
    snprintf(id, sizeof(id), "%s/%s", json_text_at(gpu->record, "sensor", ""), gpu->entity);
    if (records_get(latest_values->records, RECORD_TROUBLE, id))
        return "lost";
    if (!json_true_at(gpu->record, "visible"))
        return "hidden";
    if (!(gpu->age <= latest_values->stale_after))
        return "stale";
    return latest_values_value(latest_values, METRIC_GPU_ASLEEP, gpu->entity) == 1 ? "asleep" : "ok";
}

int gpu_compare(const json_t *left, const json_t *right, const void *unused)
{
    (void)unused;
    const char *ours = json_text_at(left, "vendor", ""), *theirs = json_text_at(right, "vendor", "");
    int order = text_equal(theirs, "NVIDIA") - text_equal(ours, "NVIDIA");
    order = order ? order : strcmp(ours, theirs);
    return order ? order : json_int_at(left, "index", 0) - json_int_at(right, "index", 0);
}

static int by_vendor_and_index(const void *a, const void *b)
{
    return gpu_compare(((const struct latest_values_gpu *)a)->record, ((const struct latest_values_gpu *)b)->record,
                       NULL);
}

struct latest_values_gpus latest_values_gpus(const struct latest_values *latest_values)
{
    struct latest_values_gpus gpus = {0};
    const char *entity;
    json_t *record;
    json_object_foreach (records_of(latest_values->records, RECORD_GPU), entity, record) {
        struct latest_values_gpu *gpu = ARRAY_PUSH(gpus);
        *gpu = (struct latest_values_gpu){entity, json_text_at(record, "uuid", entity), record,
                                          .age = latest_values->now - newest_gauge(latest_values, entity)};
        gpu->state = state_of(latest_values, gpu);
        gpu->is_read = text_equal(gpu->state, "ok") || text_equal(gpu->state, "asleep");
    }
    if (gpus.count)
        qsort(gpus.items, gpus.count, sizeof(*gpus.items), by_vendor_and_index);
    return gpus;
}

static const struct latest_values_gpu *gpu_at_the_far_end(const struct latest_values_gpus *gpus, const json_t *peer)
{
    const char *address = json_text_at(peer, "pci_bus_id", NULL);
    ARRAY_EACH (gpu, *gpus)
        if (address && strcasecmp(json_text_at(gpu->record, "pci_bus_id", ""), address) == 0)
            return gpu;
    return NULL;
}

json_t *latest_values_gpu_peers(const struct latest_values_gpus *gpus, const struct latest_values_gpu *gpu)
{
    json_t *peers = json_deep_copy(json_object_get(gpu->record, "nvlink_peers")), *peer;
    size_t index;
    json_array_foreach (peers, index, peer) {
        const struct latest_values_gpu *other = gpu_at_the_far_end(gpus, peer);
        json_put_text(peer, "uuid", other ? other->uuid : NULL);
        /* Older drivers give the address but not the kind. */
        if (other)
            json_put_text(peer, "kind", "gpu");
    }
    return peers ? peers : json_null();
}

void latest_values_gpu_append_peers(struct buffer *out, const struct latest_values_gpus *gpus,
                                    const struct latest_values_gpu *gpu)
{
    size_t index;
    json_t *peer;
    json_array_foreach (json_object_get(gpu->record, "nvlink_peers"), index, peer) {
        const struct latest_values_gpu *other = gpu_at_the_far_end(gpus, peer);
        buffer_add(out, index ? "," : "");
        if (other)
            buffer_printf(out, "%d", json_int_at(other->record, "index", 0));
        else
            buffer_add(out, json_text_at(peer, "kind", ""));
    }
}

double latest_values_gpu_value(const struct latest_values *latest_values, const struct latest_values_gpu *gpu,
                               enum metric_id metric)
{
    return gpu->is_read ? latest_values_value(latest_values, metric, gpu->entity) : NAN;
}

double latest_values_gpu_process_count(const struct latest_values *latest_values, const struct latest_values_gpu *gpu)
{
    return latest_values_gpu_value(latest_values, gpu, METRIC_GPU_JOB_PROCESSES) +
           latest_values_gpu_value(latest_values, gpu, METRIC_GPU_OTHER_PROCESSES) +
           latest_values_gpu_value(latest_values, gpu, METRIC_GPU_UNKNOWN_PROCESSES);
}

double latest_values_cpu_percent(const struct latest_values *latest_values)
{
    double cpus = json_number_at(records_get(latest_values->records, RECORD_HOST, ""), "cpu_count");
    double percent = 100 * latest_values_rate(latest_values, METRIC_CPU_BUSY, "") / cpus;
    return percent > 100 ? 100 : percent;
}

static void add_problem(json_t *problems, const char *sensor, const json_t *record)
{
    json_t *problem = json_object();
    json_put_text(problem, "sensor", sensor);
    json_put_text(problem, "reason", json_text_at(record, "reason", NULL));
    json_put_text(problem, "fix", json_text_at(record, "fix", NULL));
    json_array_append_new(problems, problem);
}

json_t *latest_values_problems(const struct latest_values *latest_values)
{
    static const char *const shown[] = {"nvidia", "amd_gpu", "intel_gpu", "cpu", "memory", NULL};
    json_t *problems = json_array(), *record;
    const char *id;
    json_object_foreach (records_of(latest_values->records, RECORD_SENSOR), id, record)
        if (text_is_one_of(id, shown) &&
            text_is_one_of(json_text_at(record, "state", ""), (const char *const[]){"failed", "denied", NULL}))
            add_problem(problems, id, record);
    json_object_foreach (records_of(latest_values->records, RECORD_TROUBLE), id, record)
        if (text_is_one_of(json_text_at(record, "sensor", ""), shown))
            add_problem(problems, json_text_at(record, "sensor", ""), record);
    return problems;
}

static json_t *processes_of(const struct latest_values *latest_values, const struct latest_values_gpu *gpu)
{
    const json_t *listed =
        json_object_get(records_get(latest_values->records, RECORD_GPU_PROCESSES, gpu->entity), "processes");
    if (!listed || isnan(latest_values_gpu_process_count(latest_values, gpu)))
        return json_null();
    json_t *processes = json_array(), *entry;
    size_t index;
    json_array_foreach (listed, index, entry) {
        json_t *process = json_object();
        json_put_number(process, "pid", json_number_at(entry, "0"));
        json_put_text(process, "name", json_text_at(entry, "2", NULL));
        json_put_number(process, "memory_used_bytes", json_number_at(entry, "1"));
        json_array_append_new(processes, process);
    }
    return processes;
}

static json_t *slices_of(const struct latest_values *latest_values, const struct latest_values_gpu *gpu)
{
    json_t *slices = json_deep_copy(json_object_get(gpu->record, "mig_slices")), *slice;
    size_t index;
    json_array_foreach (slices, index, slice) {
        double used = latest_values_value(latest_values, METRIC_GPU_SLICE_MEMORY, json_text_at(slice, "uuid", ""));
        json_put_number(slice, "memory_used_bytes", gpu->is_read ? used : NAN);
        json_object_del(slice, "visible");
    }
    return slices;
}

static json_t *describe_gpu(const struct latest_values *latest_values, const struct latest_values_gpus *gpus,
                            const struct latest_values_gpu *gpu)
{
    json_t *entry = json_object();
    json_put_number(entry, "index", json_number_at(gpu->record, "index"));
    json_put_text(entry, "uuid", gpu->uuid);
    json_put_text(entry, "name", json_text_at(gpu->record, "name", NULL));
    json_put_text(entry, "vendor", json_text_at(gpu->record, "vendor", NULL));
    json_put_text(entry, "pci_bus_id", json_text_at(gpu->record, "pci_bus_id", NULL));
    json_put_text(entry, "state", gpu->state);
    json_put_number(entry, "age_seconds", round(gpu->age * 1000) / 1000);
    json_put_number(entry, "utilization_percent",
                    round(latest_values_gpu_value(latest_values, gpu, METRIC_GPU_UTILIZATION) * 10) / 10);
    json_put_number(entry, "memory_used_bytes", latest_values_gpu_value(latest_values, gpu, METRIC_GPU_MEMORY));
    json_put_number(entry, "memory_total_bytes", json_number_at(gpu->record, "memory_total_bytes"));
    json_put(entry, "shares_system_memory", json_boolean(json_true_at(gpu->record, "shares_system_memory")));
    json_put_number(entry, "temperature_celsius", latest_values_gpu_value(latest_values, gpu, METRIC_GPU_TEMPERATURE));
    json_put_number(entry, "power_watts", latest_values_gpu_value(latest_values, gpu, METRIC_GPU_POWER));
    json_put_number(entry, "power_limit_watts", latest_values_gpu_value(latest_values, gpu, METRIC_GPU_POWER_LIMIT));
    json_put(entry, "nvlink_peers", latest_values_gpu_peers(gpus, gpu));
    json_put(entry, "mig_slices", slices_of(latest_values, gpu));
    json_put_number(entry, "process_count", latest_values_gpu_process_count(latest_values, gpu));
    json_put(entry, "processes", processes_of(latest_values, gpu));
    /* The other drivers are read through each process's descriptors, which only its owner and root may see. */
    bool sees_all = text_equal(json_text_at(gpu->record, "vendor", ""), "NVIDIA") || geteuid() == 0;
    json_put(entry, "sees_all_processes", json_boolean(sees_all));
    return entry;
}

json_t *status_of(const struct latest_values *latest_values)
{
    const json_t *host = records_get(latest_values->records, RECORD_HOST, "");
    double age = latest_values->now - latest_values->sampled;
    json_t *status = json_object();
    json_put_number(status, "schema", STATUS_SCHEMA);
    json_put_text(status, "host", json_text_at(host, "name", NULL));
    json_put_text(status, "time", isnan(age) ? NULL : clock_format(clock_unix() - age).text);
    json_put_number(status, "age_seconds", round(age * 1000) / 1000);
    json_put_number(status, "stale_after_seconds", latest_values->stale_after);
    json_put_number(status, "cpu_count", json_number_at(host, "cpu_count"));
    json_put_number(status, "cpu_percent", round(latest_values_cpu_percent(latest_values) * 10) / 10);
    json_put_number(status, "memory_used_bytes", latest_values_value(latest_values, METRIC_MEMORY_USED, ""));
    json_put_number(status, "memory_total_bytes", json_number_at(host, "memory_total_bytes"));
    json_t *entries = json_child_array(status, "gpus");
    struct latest_values_gpus gpus = latest_values_gpus(latest_values);
    ARRAY_EACH (gpu, gpus)
        json_array_append_new(entries, describe_gpu(latest_values, &gpus, gpu));
    free(gpus.items);
    json_put(status, "problems", latest_values_problems(latest_values));
    return status;
}
