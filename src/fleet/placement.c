#include "fleet/placement.h"

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"

#include <math.h>
#include <stdint.h>

/* Where a card's memory has no known owner, less than this is taken for the driver's or a desktop's. */
#define MIN_USE_BYTES (256 * MIB)
#define NO_POOL SIZE_MAX

static double checked_peak(struct figure peak, const char **doubt)
{
    if (peak.quality == QUALITY_PARTIAL || peak.quality == QUALITY_SUSPECT)
        *doubt = "a peak of the run is partial or suspect";
    return figure_known(peak) ? peak.value : NAN;
}

/* Returns NAN if the need is unknown, and 0 for a card that the job left alone. */
static double need_on(const struct summary_gpu *gpu, const char **doubt)
{
    if (gpu->used_by_job == ANSWER_NO)
        return 0;
    double bytes =
        checked_peak(gpu->job_peak_memory_bytes.value > 0 ? gpu->job_peak_memory_bytes : gpu->peak_memory_bytes, doubt);
    return gpu->used_by_job == ANSWER_YES || !(bytes < MIN_USE_BYTES) ? bytes : 0;
}

/* The job's largest need is the largest on any node, its second is the largest second, and so on. */
static void add_node_needs(struct job_needs *needs, struct job_needs *node)
{
    ARRAY_SORT(node->vram, doubles_descending);
    for (size_t i = 0; i < node->vram.count; i++) {
        if (i == needs->vram.count)
            *ARRAY_PUSH(needs->vram) = 0;
        needs->vram.items[i] = fmax(needs->vram.items[i], node->vram.items[i]);
    }
}

bool job_needs_of_run(struct job_needs *needs, const struct summary *summary, const char **doubt)
{
    struct text_index places = {0};
    ARRAY(struct job_needs) nodes = {0};
    bool is_known = true;
    ARRAY_EACH (gpu, summary->gpus) {
        size_t place = text_index_add(&places, text_or(gpu->host, ""), nodes.count);
        struct job_needs *node = place < nodes.count ? &nodes.items[place] : ARRAY_PUSH(nodes);
        double bytes = need_on(gpu, doubt);
        is_known &= !isnan(bytes);
        if (bytes > 0)
            *ARRAY_PUSH(node->vram) = bytes;
    }
    ARRAY_EACH (node, nodes) {
        add_node_needs(needs, node);
        free(node->vram.items);
    }
    free(nodes.items);
    text_index_free(&places);
    ARRAY_EACH (node, summary->nodes)
        needs->memory = fmax(needs->memory, checked_peak(node->job.peak_memory_bytes, doubt));
    if (summary->run.state == RUN_RUNNING || summary->run.state == RUN_INTERRUPTED ||
        integer_or(summary->run.exit_code, 0))
        *doubt = "the run did not end well";
    return is_known;
}

/* A device is a whole card, or one MIG slice of it. */
struct device {
    const struct status_gpu *gpu;
    const char *uuid;
    size_t pool; /* A slice has NO_POOL. */
    double bytes;
    bool is_taken;
};

struct devices {
    struct device *items;
    size_t count, capacity;
};

static double available(double total, double used, const struct job_needs *needs)
{
    double bytes = needs->when_empty ? total : total - used;
    return bytes < 0 ? 0 : bytes;
}

static void add_device(struct devices *devices, struct device device)
{
    if (status_gpu_is_read(device.gpu) && !isnan(device.bytes))
        *ARRAY_PUSH(*devices) = device;
}

static struct devices devices_of(const struct machine_status *status, const struct job_needs *needs)
{
    struct devices devices = {0};
    size_t *pools = status_nvlink_pools(status);
    ARRAY_EACH (gpu, status->gpus) {
        ARRAY_EACH (slice, gpu->mig_slices)
            add_device(&devices,
                       (struct device){gpu, slice->uuid, NO_POOL,
                                       available(slice->memory_total_bytes, slice->memory_used_bytes, needs)});
        if (!gpu->mig_slices.count)
            add_device(&devices, (struct device){gpu, gpu->uuid, pools[gpu - status->gpus.items],
                                                 available(gpu->memory_total_bytes, gpu->memory_used_bytes, needs)});
    }
    free(pools);
    return devices;
}

/* A candidate is one device, or all that are free in that device's pool. */
struct candidate {
    const struct device *device;
    bool is_pool;
    double bytes;
};

static bool is_part_of(struct candidate candidate, const struct device *device)
{
    return !device->is_taken && candidate.device &&
           (candidate.is_pool ? device->pool == candidate.device->pool : device == candidate.device);
}

/* A candidate that fits beats one that does not. Then a single card beats a pool, which is slower, and the closest
 * wins. */
static bool is_better(struct candidate candidate, struct candidate best, double need)
{
    bool fits = candidate.bytes >= need;
    if (!best.device || fits != (best.bytes >= need))
        return !best.device || fits;
    if (fits && candidate.is_pool != best.is_pool)
        return best.is_pool;
    return fabs(candidate.bytes - need) < fabs(best.bytes - need);
}

static struct candidate best_candidate(const struct devices *devices, double need, bool pools_nvlink)
{
    struct candidate best = {0};
    ARRAY_EACH (device, *devices) {
        struct candidate single = {device, false, device->bytes}, pool = {device, true, 0};
        if (device->is_taken)
            continue;
        best = is_better(single, best, need) ? single : best;
        if (!pools_nvlink || device->pool == NO_POOL)
            continue;
        ARRAY_EACH (member, *devices)
            pool.bytes += is_part_of(pool, member) ? member->bytes : 0;
        best = pool.bytes > device->bytes && is_better(pool, best, need) ? pool : best;
    }
    return best;
}

static void place_on_gpus(struct placement *placement, const struct machine_status *status,
                          const struct job_needs *needs)
{
    struct devices devices = devices_of(status, needs);
    placement->vram_available_bytes = placement->vram_spare_bytes = needs->vram.count ? 0 : NAN;
    placement->vram_missing_bytes = 0;
    ARRAY_EACH (need, needs->vram) {
        struct candidate best = best_candidate(&devices, *need, needs->pools_nvlink);
        placement->vram_available_bytes += best.bytes;
        placement->vram_spare_bytes += fmax(best.bytes - *need, 0);
        placement->vram_missing_bytes += fmax(*need - best.bytes, 0);
        placement->pooled |= best.is_pool;
        ARRAY_EACH (device, devices) {
            if (!is_part_of(best, device))
                continue;
            *ARRAY_PUSH(placement->gpus) = (struct placed_gpu){device->gpu->index, text_duplicate(device->uuid),
                                                               text_duplicate(device->gpu->name), device->bytes};
            device->is_taken = true;
        }
    }
    free(devices.items);
}

static double missing_from(const struct placement *placement)
{
    return placement->vram_missing_bytes + placement->memory_missing_bytes;
}

bool placement_fits(const struct placement *placement)
{
    return missing_from(placement) == 0;
}

static int compare_placements(const void *first, const void *second, void *context)
{
    const struct job_needs *needs = context;
    const struct placement *a = first, *b = second;
    const double differences[] = {missing_from(a) - missing_from(b), a->pooled - b->pooled,
                                  needs->vram.count ? a->vram_spare_bytes - b->vram_spare_bytes
                                                    : a->memory_available_bytes - b->memory_available_bytes};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] < 0 || differences[i] > 0)
            return differences[i] < 0 ? -1 : 1;
    return worker_compare_names(a->host, a->address, b->host, b->address);
}

struct placements placements_find(const struct selected_workers *workers, const struct job_needs *needs)
{
    struct placements placements = {0};
    ARRAY_EACH (worker, *workers) {
        const struct worker_row *row = &(*worker)->row;
        double memory = available(row->memory_total_bytes, row->memory_used_bytes, needs);
        if (!worker_has_readings(*worker) || (needs->memory && isnan(memory)))
            continue;
        struct placement *placement = placement_init(ARRAY_PUSH(placements));
        placement->host = xstrdup(row->host);
        placement->address = xstrdup(row->address);
        placement->state = row->state;
        place_on_gpus(placement, &(*worker)->status, needs);
        placement->memory_available_bytes = memory;
        placement->memory_missing_bytes = fmax(needs->memory - memory, 0);
        object_round(placement_type(), placement);
    }
    if (placements.count)
        qsort_r(placements.items, placements.count, sizeof(*placements.items), compare_placements, (void *)needs);
    return placements;
}

void placements_free(struct placements *placements)
{
    ARRAY_EACH (placement, *placements)
        placement_free(placement);
    free(placements->items);
}
