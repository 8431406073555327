/* A card's memory and processes. Under MIG only its slices answer for those, and the job's slices add up to its GPU. */
#include "base/json.h"
#include "sensors/nvidia/gpu.h"

#include <math.h>

#define MAX_SLOTS 16

static void add_slice(const struct visit *visit, uint32_t slot, uint32_t slots)
{
    struct part part = {0};
    struct nvml_attributes attributes;
    if (!ASK(visit, mig_device, slot, &part.device) ||
        !ASK_OF(visit, part.device, uuid, part.series.entity, sizeof(part.series.entity) - 1) ||
        !ASK_OF(visit, part.device, instance, &part.instance))
        return;
    part.share = ASK_OF(visit, part.device, attributes, &attributes) ? (double)attributes.compute_slices / slots : NAN;
    *ARRAY_PUSH(visit->gpu->parts) = part;
}

void parts_find(const struct visit *visit)
{
    struct gpu *gpu = visit->gpu;
    uint32_t mode, pending, slots = 0;
    gpu->is_sliced = ASK(visit, mig_mode, &mode, &pending) && mode == NVML_MIG_ON;
    if (!gpu->is_sliced)
        *ARRAY_PUSH(gpu->parts) = (struct part){.device = gpu->device, .instance = NVML_NO_INSTANCE, .share = 1};
    else if (ASK(visit, mig_slots, &slots))
        for (uint32_t slot = 0; slot < slots && slot < MAX_SLOTS; slot++)
            add_slice(visit, slot, slots);
}

bool part_stands_for_instance(const struct gpu *gpu, const struct part *part)
{
    ARRAY_EACH (other, gpu->parts)
        if (other->visible && other->instance == part->instance)
            return other == part;
    return false;
}

struct gpu_memory {
    double total, used;
};

static struct gpu_memory read_memory(const struct visit *visit, const struct part *part)
{
    struct nvml_memory_v2 memory = {.version = NVML_VERSION_OF(struct nvml_memory_v2, 2U)};
    struct nvml_memory older = {0};
    if (ASK_OF(visit, part->device, memory_v2, &memory) && memory.total)
        return (struct gpu_memory){(double)memory.total, (double)memory.used};
    int status = visit->gpu->lost ? NVML_GPU_LOST : NVML_CALL(visit->nvml, memory, part->device, &older);
    visit->gpu->memory_includes_reserve |= status == NVML_OK;
    if (visit_succeeded(visit, status) && older.total)
        return (struct gpu_memory){(double)older.total, (double)older.used};
    /* A GPU without memory of its own refuses, or reports a total of 0. */
    visit->gpu->shares_system_memory |= !visit->gpu->is_sliced && (status == NVML_OK || status == NVML_NOT_SUPPORTED);
    return (struct gpu_memory){NAN, NAN};
}

static json_t *describe_slice(const struct visit *visit, const struct part *part, double total)
{
    char name[NVML_TEXT_SIZE] = {0};
    json_t *slice = json_object();
    json_put_text(slice, "uuid", part->series.entity);
    json_put_text(slice, "name", ASK_OF(visit, part->device, name, name, sizeof(name) - 1) ? name : NULL);
    json_put_number(slice, "gpu_instance", part->instance);
    json_put_number(slice, "share", part->share);
    json_put_number(slice, "memory_total_bytes", total);
    json_put(slice, "visible", json_boolean(part->visible));
    return slice;
}

void parts_describe(const struct visit *visit, json_t *record)
{
    struct gpu *gpu = visit->gpu;
    json_t *slices = gpu->is_sliced ? json_array() : NULL;
    double total = 0;
    ARRAY_EACH (part, gpu->parts) {
        double bytes = read_memory(visit, part).total;
        total += !slices || part_stands_for_instance(gpu, part) ? bytes : 0;
        if (slices)
            json_array_append_new(slices, describe_slice(visit, part, bytes));
    }
    json_put_number(record, "memory_total_bytes", total > 0 ? total : NAN);
    json_put(record, "shares_system_memory", json_boolean(gpu->shares_system_memory));
    if (slices)
        json_put(record, "mig_slices", slices);
}

static void add_users(struct gpu_users *users, const struct part *part)
{
    ARRAY_EACH (process, part->processes)
        gpu_users_add(users, process->pid, process->owner, process->rank, process->bytes);
}

double part_used_bytes(const struct visit *visit, const struct part *part)
{
    return visit->gpu->shares_system_memory ? NAN : read_memory(visit, part).used;
}

static bool read_processes(const struct visit *visit, struct part *part)
{
    struct gpu *gpu = visit->gpu;
    struct gpu_users users = {0};
    if (gpu->lost || !visit_succeeded(visit, part_list_processes(visit->nvml, part, visit->sensing)))
        return false;
    add_users(&users, part);
    gpu->had_job |= users.counts[OWNER_JOB] > 0;
    gpu->had_unknown |= users.counts[OWNER_UNKNOWN] > 0;
    if (!part->visible && (users.counts[OWNER_JOB] > 0 || (users.counts[OWNER_UNKNOWN] > 0 && gpu->may_be_meant))) {
        gpu->was_found |= !gpu->visible;
        part->visible = gpu->visible = true;
        gpu_describe(visit);
    }
    if (part->visible && gpu->is_sliced)
        gpu_publish(&part->series, visit->sensing, METRIC_GPU_SLICE_JOB_MEMORY, users.job_bytes);
    return true;
}

void parts_list(const struct visit *visit, bool watch_hidden)
{
    ARRAY_EACH (part, visit->gpu->parts)
        part->is_listed = (part->visible || watch_hidden) && read_processes(visit, part);
}

void parts_publish(const struct visit *visit, double busy, bool job_is_seen)
{
    struct gpu *gpu = visit->gpu;
    struct gpu_users users = {0};
    bool knows_users = true, has_visible = false;
    double used = 0;
    ARRAY_EACH (part, gpu->parts) {
        if (!part->visible)
            continue;
        has_visible = true;
        knows_users &= part->is_listed;
        add_users(&users, part);
        double bytes = part_used_bytes(visit, part);
        used += part_stands_for_instance(gpu, part) ? bytes : 0;
        if (gpu->is_sliced)
            gpu_publish(&part->series, visit->sensing, METRIC_GPU_SLICE_MEMORY, bytes);
    }
    if (!has_visible)
        return;
    if (knows_users) {
        sharing_publish(visit, &users, used, busy, job_is_seen);
        gpu_publish_users(&gpu->series, visit->sensing, &users);
    }
    visit_publish(visit, METRIC_GPU_MEMORY, gpu->shares_system_memory && knows_users ? users.all_bytes : used);
}
