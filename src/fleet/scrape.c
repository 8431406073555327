#include "fleet/scrape.h"

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

/* This is twice Prometheus's default interval, and the time that a scrape may take. */
#define OLDEST_SCRAPE_SECONDS 130

/* A target is one address as one job scrapes it. */
struct target {
    char *address, *last_host;
    double up, scrape_age, problem_count;
    struct machine_status status;
};

enum series_scope {
    OF_TARGET,
    OF_GPU,
    OF_SLICE
};

#define IN_TARGET(member) OF_TARGET, offsetof(struct target, member)
#define IN_GPU(member) OF_GPU, offsetof(struct status_gpu, member)
#define IN_SLICE(member) OF_SLICE, offsetof(struct status_slice, member)

static const struct {
    const char *name;
    enum series_scope scope;
    size_t offset;
    double scale;
} numbers[] = {
    {"up", IN_TARGET(up), 1},
    {"scrape_age", IN_TARGET(scrape_age), 1},
    {"jobmeter_sample_age_seconds", IN_TARGET(status.age_seconds), 1},
    {"jobmeter_sample_stale_after_seconds", IN_TARGET(status.stale_after_seconds), 1},
    {"jobmeter_sensor_problems", IN_TARGET(problem_count), 1},
    {"jobmeter_cpus", IN_TARGET(status.cpu_count), 1},
    {"jobmeter_cpu_utilization_ratio", IN_TARGET(status.cpu_percent), 100},
    {"jobmeter_memory_used_bytes", IN_TARGET(status.memory_used_bytes), 1},
    {"jobmeter_memory_total_bytes", IN_TARGET(status.memory_total_bytes), 1},
    {"jobmeter_gpu_utilization_ratio", IN_GPU(utilization_percent), 100},
    {"jobmeter_gpu_memory_bytes", IN_GPU(memory_used_bytes), 1},
    {"jobmeter_gpu_memory_total_bytes", IN_GPU(memory_total_bytes), 1},
    {"jobmeter_gpu_temperature_celsius", IN_GPU(temperature_celsius), 1},
    {"jobmeter_gpu_power_watts", IN_GPU(power_watts), 1},
    {"jobmeter_gpu_processes", IN_GPU(process_count), 1},
    {"jobmeter_gpu_slice_memory_bytes", IN_SLICE(memory_used_bytes), 1},
    {"jobmeter_gpu_slice_memory_total_bytes", IN_SLICE(memory_total_bytes), 1},
};

static struct target *target_for(struct scrapes *scrapes, const struct scraped_series *series)
{
    char key[1024];
    snprintf(key, sizeof(key), "%s %s", series->instance, series->job);
    size_t place = text_index_add(&scrapes->places, key, scrapes->targets.count);
    if (place < scrapes->targets.count)
        return &scrapes->targets.items[place];
    struct target *target = ARRAY_PUSH(scrapes->targets);
    *target = (struct target){xstrdup(series->instance), NULL, NAN, NAN, NAN};
    machine_status_init(&target->status);
    return target;
}

static struct status_gpu *gpu_for(struct target *target, const struct scraped_series *series)
{
    ARRAY_EACH (gpu, target->status.gpus)
        if (text_equal(gpu->uuid, series->uuid))
            return gpu;
    /* One GPU too many already makes the worker an error, so the search need not grow further. */
    if (target->status.gpus.count > WORKER_MAX_GPUS)
        return &target->status.gpus.items[WORKER_MAX_GPUS];
    struct status_gpu *gpu = status_gpu_init(ARRAY_PUSH(target->status.gpus));
    gpu->uuid = xstrdup(series->uuid);
    return gpu;
}

static struct status_slice *slice_for(struct target *target, const struct scraped_series *series)
{
    struct status_gpu *gpu = gpu_for(target, series);
    ARRAY_EACH (slice, gpu->mig_slices)
        if (text_equal(slice->uuid, series->slice))
            return slice;
    struct status_slice *slice = status_slice_init(ARRAY_PUSH(gpu->mig_slices));
    slice->uuid = xstrdup(series->slice);
    return slice;
}

static void describe_gpu(struct status_gpu *gpu, const struct scraped_series *series)
{
    gpu->index = round_for_storage(series->gpu);
    text_set(&gpu->name, series->gpu_name);
    text_set(&gpu->vendor, series->vendor);
    text_set(&gpu->pci_bus_id, series->pci_bus_id);
    gpu->shares_system_memory = answer_of(series->shares_system_memory);
}

static void add_peer(struct status_gpu *gpu, const struct scraped_series *series)
{
    *ARRAY_PUSH(gpu->nvlink_peers) =
        (struct status_peer){text_duplicate(series->peer_kind), text_duplicate(series->peer_pci_bus_id), series->value,
                             text_duplicate(series->peer_uuid)};
}

void scrapes_add(struct scrapes *scrapes, const struct scraped_series *series)
{
    struct target *target = target_for(scrapes, series);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!text_equal(series->name, numbers[i].name))
            continue;
        void *object = numbers[i].scope == OF_TARGET ? (void *)target
                       : numbers[i].scope == OF_GPU  ? (void *)gpu_for(target, series)
                                                     : (void *)slice_for(target, series);
        *(double *)((char *)object + numbers[i].offset) = round_for_storage(series->value * numbers[i].scale);
    }
    if (text_equal(series->name, "known"))
        text_set(&target->last_host, series->host);
    else if (text_equal(series->name, "jobmeter_host_info"))
        text_set(&target->status.host, series->own_host);
    else if (text_equal(series->name, "jobmeter_gpu_state"))
        text_set(&gpu_for(target, series)->state, series->state);
    else if (text_equal(series->name, "jobmeter_gpu_info"))
        describe_gpu(gpu_for(target, series), series);
    else if (text_equal(series->name, "jobmeter_gpu_nvlinks") && series->value > 0)
        add_peer(gpu_for(target, series), series);
}

static int compare_gpus(const void *first, const void *second)
{
    const struct status_gpu *a = first, *b = second;
    return gpu_compare(a->vendor, status_gpu_index(a), b->vendor, status_gpu_index(b));
}

static struct worker worker_from(struct target *target, double stale_after)
{
    struct machine_status *status = &target->status;
    if (isnan(target->up))
        return worker_without_status(target->last_host, target->address, WORKER_STALE,
                                     "Prometheus no longer scrapes it");
    if (target->up == 0)
        return worker_without_status(target->last_host, target->address, WORKER_DEAD, "Prometheus cannot scrape it");
    if (!status->host)
        return worker_that_is_no_agent(target->last_host, target->address);
    if (status->gpus.count > WORKER_MAX_GPUS)
        return worker_with_too_many_gpus(status->host, target->address);

    double own_limit = status->stale_after_seconds;
    if (isnan(stale_after))
        stale_after = status->age_seconds > own_limit ? own_limit : OLDEST_SCRAPE_SECONDS + fmax(own_limit, 0);
    status->age_seconds = round(1000 * (status->age_seconds + target->scrape_age)) / 1000;
    status->cpu_percent = round(10 * status->cpu_percent) / 10;
    if (target->problem_count > 0)
        status_problem_init(ARRAY_PUSH(status->problems));
    ARRAY_SORT(status->gpus, compare_gpus);
    return worker_of(status, target->address, isfinite(status->age_seconds), stale_after);
}

void scrapes_finish(struct scrapes *scrapes, double stale_after, struct workers *workers)
{
    /* An agent that two jobs scrape, or that has moved to another job, is one worker. */
    struct text_index by_address = {0};
    ARRAY_EACH (target, scrapes->targets) {
        size_t place = text_index_add(&by_address, target->address, workers->count);
        if (place == workers->count) {
            *ARRAY_PUSH(*workers) = worker_from(target, stale_after);
        } else if (!worker_has_readings(&workers->items[place]) && !isnan(target->up)) {
            worker_free(&workers->items[place]);
            workers->items[place] = worker_from(target, stale_after);
        }
        free(target->address);
        free(target->last_host);
        machine_status_free(&target->status);
    }
    text_index_free(&by_address);
    text_index_free(&scrapes->places);
    free(scrapes->targets.items);
}
