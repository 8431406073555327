/* A card's memory and processes. Under MIG only its slices answer for those, and the job's slices add up to its GPU. */
#include "base/text.h"
#include "sensors/nvidia/gpu.h"

#include <math.h>

#define MAX_SLOTS 16

static void add_slice(const struct gpu_query *query, uint32_t slot, uint32_t slots)
{
    struct gpu_part part = {0};
    struct nvml_attributes attributes;
    if (!QUERY(query, mig_device, slot, &part.device) ||
        !QUERY_DEVICE(query, part.device, uuid, part.series.entity, sizeof(part.series.entity) - 1) ||
        !QUERY_DEVICE(query, part.device, instance, &part.instance))
        return;
    part.share =
        QUERY_DEVICE(query, part.device, attributes, &attributes) ? (double)attributes.compute_slices / slots : NAN;
    *ARRAY_PUSH(query->gpu->parts) = part;
}

void parts_find(const struct gpu_query *query)
{
    struct gpu *gpu = query->gpu;
    uint32_t mode, pending, slots = 0;
    gpu->is_sliced = QUERY(query, mig_mode, &mode, &pending) && mode == NVML_MIG_ON;
    if (!gpu->is_sliced)
        *ARRAY_PUSH(gpu->parts) = (struct gpu_part){.device = gpu->device, .instance = NVML_NO_INSTANCE, .share = 1};
    else if (QUERY(query, mig_slots, &slots))
        for (uint32_t slot = 0; slot < slots && slot < MAX_SLOTS; slot++)
            add_slice(query, slot, slots);
}

bool part_stands_for_instance(const struct gpu *gpu, const struct gpu_part *part)
{
    ARRAY_EACH (other, gpu->parts)
        if (other->visible && other->instance == part->instance)
            return other == part;
    return false;
}

struct gpu_memory {
    double total, used;
};

static struct gpu_memory read_memory(const struct gpu_query *query, const struct gpu_part *part)
{
    struct nvml_memory_v2 memory = {.version = NVML_VERSION_OF(struct nvml_memory_v2, 2U)};
    struct nvml_memory older = {0};
    if (QUERY_DEVICE(query, part->device, memory_v2, &memory) && memory.total)
        return (struct gpu_memory){(double)memory.total, (double)memory.used};
    int status = query->gpu->lost ? NVML_GPU_LOST : NVML_CALL(query->nvml, memory, part->device, &older);
    query->gpu->memory_includes_reserve |= status == NVML_OK;
    if (query_succeeded(query, status) && older.total)
        return (struct gpu_memory){(double)older.total, (double)older.used};
    /* A GPU without memory of its own refuses, or reports a total of 0. */
    query->gpu->shares_system_memory |= !query->gpu->is_sliced && (status == NVML_OK || status == NVML_NOT_SUPPORTED);
    return (struct gpu_memory){NAN, NAN};
}

static void describe_slice(const struct gpu_query *query, const struct gpu_part *part, double total,
                           struct mig_slice_facts *slice)
{
    char name[NVML_TEXT_SIZE] = {0};
    text_set(&slice->uuid, part->series.entity);
    text_set(&slice->name, QUERY_DEVICE(query, part->device, name, name, sizeof(name) - 1) ? name : NULL);
    slice->gpu_instance = integer_of(part->instance);
    slice->share = part->share;
    slice->memory_total_bytes = total;
    slice->visible = part->visible;
}

void parts_describe(const struct gpu_query *query, struct gpu_record *record)
{
    struct gpu *gpu = query->gpu;
    record->mig_slices.exists = gpu->is_sliced;
    double total = 0;
    ARRAY_EACH (part, gpu->parts) {
        double bytes = read_memory(query, part).total;
        total += !gpu->is_sliced || part_stands_for_instance(gpu, part) ? bytes : 0;
        if (gpu->is_sliced)
            describe_slice(query, part, bytes, mig_slice_facts_init(ARRAY_PUSH(record->mig_slices)));
    }
    record->memory_total_bytes = total > 0 ? total : NAN;
    record->shares_system_memory = answer_of(gpu->shares_system_memory);
}

static void add_users(struct gpu_users *users, const struct gpu_part *part)
{
    ARRAY_EACH (process, part->processes)
        gpu_users_add(users, process->pid, process->owner, process->rank, process->bytes);
}

double part_used_bytes(const struct gpu_query *query, const struct gpu_part *part)
{
    return query->gpu->shares_system_memory ? NAN : read_memory(query, part).used;
}

static bool read_processes(const struct gpu_query *query, struct gpu_part *part)
{
    struct gpu *gpu = query->gpu;
    struct gpu_users users = {0};
    if (gpu->lost || !query_succeeded(query, part_list_processes(query->nvml, part, query->sensing)))
        return false;
    add_users(&users, part);
    gpu->had_job |= users.counts[OWNER_JOB] > 0;
    gpu->had_unknown |= users.counts[OWNER_UNKNOWN] > 0;
    if (!part->visible && (users.counts[OWNER_JOB] > 0 || (users.counts[OWNER_UNKNOWN] > 0 && gpu->may_be_meant))) {
        gpu->was_found |= !gpu->visible;
        part->visible = gpu->visible = true;
        gpu_describe(query);
    }
    if (part->visible && gpu->is_sliced)
        gpu_publish(&part->series, query->sensing, METRIC_GPU_SLICE_JOB_MEMORY, users.job_bytes);
    return true;
}

void parts_list(const struct gpu_query *query, bool watch_hidden)
{
    ARRAY_EACH (part, query->gpu->parts)
        part->is_listed = (part->visible || watch_hidden) && read_processes(query, part);
}

void parts_publish(const struct gpu_query *query, double busy, bool job_is_seen)
{
    struct gpu *gpu = query->gpu;
    struct gpu_users users = {0};
    bool knows_users = true, has_visible = false;
    double used = 0;
    ARRAY_EACH (part, gpu->parts) {
        if (!part->visible)
            continue;
        has_visible = true;
        knows_users &= part->is_listed;
        add_users(&users, part);
        double bytes = part_used_bytes(query, part);
        used += part_stands_for_instance(gpu, part) ? bytes : 0;
        if (gpu->is_sliced)
            gpu_publish(&part->series, query->sensing, METRIC_GPU_SLICE_MEMORY, bytes);
    }
    if (!has_visible)
        return;
    if (knows_users) {
        sharing_publish(query, &users, used, busy, job_is_seen);
        gpu_publish_users(&gpu->series, query->sensing, &users);
    }
    query_publish(query, METRIC_GPU_MEMORY, gpu->shares_system_memory && knows_users ? users.all_bytes : used);
}
