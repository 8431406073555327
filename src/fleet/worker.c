#include "fleet/worker.h"

#include "base/json.h"
#include "base/text.h"
#include "base/text_index.h"
#include "base/units.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#define BUSY_GPU_PERCENT 10
#define BUSY_CPU_PERCENT 25
#define LONGEST_REASON 4095

bool worker_has_readings(const struct worker *worker)
{
    enum worker_state state = worker->row.state;
    return state != WORKER_DEAD && state != WORKER_ERROR && state != WORKER_STALE;
}

static bool has_peer(const struct status_gpu *gpu, const char *uuid)
{
    ARRAY_EACH (peer, gpu->nvlink_peers)
        if (text_equal(text_or(peer->uuid, ""), uuid))
            return true;
    return false;
}

static bool reaches_switch(const struct status_gpu *gpu)
{
    ARRAY_EACH (peer, gpu->nvlink_peers)
        if (text_equal(peer->kind, "switch"))
            return true;
    return false;
}

static bool are_linked(const struct status_gpu *a, const struct status_gpu *b)
{
    if (!status_gpu_is_read(a) || !status_gpu_is_read(b) || a->mig_slices.count || b->mig_slices.count)
        return false;
    return has_peer(a, b->uuid) || has_peer(b, a->uuid) || (reaches_switch(a) && reaches_switch(b));
}

size_t *status_nvlink_pools(const struct machine_status *status)
{
    size_t *pools = xcalloc(status->gpus.count + 1, sizeof(*pools));
    for (size_t i = 0; i < status->gpus.count; i++) {
        pools[i] = i;
        for (size_t j = 0; j < i; j++) {
            if (pools[j] == pools[i] || !are_linked(&status->gpus.items[i], &status->gpus.items[j]))
                continue;
            size_t kept = pools[i] < pools[j] ? pools[i] : pools[j], gone = pools[i] + pools[j] - kept;
            for (size_t k = 0; k <= i; k++)
                pools[k] = pools[k] == gone ? kept : pools[k];
        }
    }
    return pools;
}

/* Returns 0 where no two cards are linked. */
static double largest_pool(const struct machine_status *status)
{
    size_t *pools = status_nvlink_pools(status), most = 0;
    for (size_t pool = 0; pool < status->gpus.count; pool++) {
        size_t members = 0;
        for (size_t i = pool; i < status->gpus.count; i++)
            members += pools[i] == pool;
        most = members > most ? members : most;
    }
    free(pools);
    return most > 1 ? (double)most : 0;
}

/* A sum stays unknown until it has a known part. */
static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static void sum_up_gpus(struct worker_row *row, const struct machine_status *status)
{
    double use = NAN, gpus_with_use = 0, fullest = NAN;
    ARRAY_EACH (gpu, status->gpus) {
        add_known(&use, gpu->utilization_percent);
        gpus_with_use += !isnan(gpu->utilization_percent);
        add_known(&row->power_watts, gpu->power_watts);
        row->temperature_celsius = fmax(row->temperature_celsius, gpu->temperature_celsius);
        /* Used and total are of the same cards, or a card that is not read would look empty. */
        double used = gpu->memory_used_bytes, total = gpu->memory_total_bytes;
        if (!(used >= 0 && total > 0))
            continue;
        add_known(&row->vram_used_bytes, used);
        add_known(&row->vram_total_bytes, total);
        fullest = fmax(fullest, 100 * used / total);
        row->vram_most_free_bytes = fmax(row->vram_most_free_bytes, fmax(total - used, 0));
    }
    row->gpu_percent = round(10 * (use / gpus_with_use)) / 10;
    row->vram_fullest_percent = round(10 * fullest) / 10;
}

static char *gpu_models(const struct machine_status *status)
{
    struct text_index seen = {0};
    struct buffer names = {0};
    ARRAY_EACH (gpu, status->gpus) {
        size_t place = (size_t)(gpu - status->gpus.items);
        if (gpu->name && text_index_add(&seen, gpu->name, place) == place)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", gpu->name);
    }
    text_index_free(&seen);
    return names.data;
}

/* Returns NULL for a worker that is not degraded. */
static char *why_degraded(const struct machine_status *status)
{
    ARRAY_EACH (gpu, status->gpus) {
        if (status_gpu_is_read(gpu))
            continue;
        char *reason = xformat("GPU %d is %s", status_gpu_index(gpu), gpu->state);
        reason[text_fitting_size(reason, LONGEST_REASON)] = '\0';
        return reason;
    }
    return status->problems.count ? xstrdup(text_or(status->problems.items[0].reason, "a sensor fails")) : NULL;
}

/* A worker is idle only with proof, so a card that gives no use, as under MIG, must have no process. */
static enum worker_state activity_of(const struct machine_status *status)
{
    bool is_busy = status->cpu_percent >= BUSY_CPU_PERCENT, is_known = !isnan(status->cpu_percent);
    ARRAY_EACH (gpu, status->gpus) {
        is_busy |= gpu->utilization_percent >= BUSY_GPU_PERCENT;
        is_known &= !isnan(gpu->utilization_percent) || gpu->process_count == 0 || status_gpu_state(gpu) == GPU_ASLEEP;
    }
    return is_busy ? WORKER_BUSY : is_known ? WORKER_IDLE : WORKER_UP;
}

static void fill_row(struct worker_row *row, const struct machine_status *status)
{
    row->reason = why_degraded(status);
    row->state = row->reason ? WORKER_DEGRADED : activity_of(status);
    row->cpu_count = status->cpu_count;
    row->cpu_percent = status->cpu_percent;
    row->memory_used_bytes = status->memory_used_bytes;
    row->memory_total_bytes = status->memory_total_bytes;
    row->gpu_count = status->gpus.count || !status->problems.count ? (double)status->gpus.count : NAN;
    row->gpu_model = gpu_models(status);
    sum_up_gpus(row, status);
    /* Only the readings of every card can prove that there is no link. */
    double linked = largest_pool(status);
    row->nvlink_gpus = linked || row->state != WORKER_DEGRADED ? linked : NAN;
}

struct worker worker_without_status(const char *host, const char *address, enum worker_state state, const char *reason)
{
    struct worker worker = {0};
    worker_row_init(&worker.row);
    machine_status_init(&worker.status);
    worker.row.host = xstrdup(host && *host ? host : address);
    worker.row.address = xstrdup(address);
    worker.row.state = state;
    worker.row.reason = text_duplicate(reason);
    return worker;
}

struct worker worker_that_is_no_agent(const char *host, const char *address)
{
    return worker_without_status(host, address, WORKER_ERROR, "it answers, but is no jobmeter agent");
}

struct worker worker_with_too_many_gpus(const char *host, const char *address)
{
    return worker_without_status(host, address, WORKER_ERROR, "it lists more GPUs than a machine can have");
}

struct worker worker_of(struct machine_status *status, const char *address, bool has_sample, double stale_after)
{
    struct worker worker = worker_without_status(status->host, address, WORKER_STALE, NULL);
    double age = worker.row.age_seconds = status->age_seconds;
    if (!has_sample) {
        worker.row.reason = xstrdup("it has no sample yet");
    } else if (age > stale_after) {
        worker.row.reason = xformat("its last sample is %s old", format_duration(age).text);
    } else {
        status_forget_impossible(status);
        fill_row(&worker.row, status);
        /* A copy has no spare room in its lists. */
        machine_status_copy(&worker.status, status);
    }
    machine_status_free(status);
    object_round(worker_row_type(), &worker.row);
    return worker;
}

void worker_free(struct worker *worker)
{
    worker_row_free(&worker->row);
    machine_status_free(&worker->status);
    json_decref(worker->sent_gpus);
}

int worker_compare_names(const char *host, const char *address, const char *other_host, const char *other_address)
{
    int order = strverscmp(host, other_host);
    return order ? order : strverscmp(address, other_address);
}

void workers_keep_names(struct workers *workers, const struct workers *earlier)
{
    struct text_index places = {0};
    size_t place;
    for (place = earlier->count; place-- > 0;)
        text_index_add(&places, earlier->items[place].row.address, place);
    ARRAY_EACH (worker, *workers)
        if (text_equal(worker->row.host, worker->row.address) && text_index_find(&places, worker->row.address, &place))
            text_set(&worker->row.host, earlier->items[place].row.host);
    text_index_free(&places);
}

void workers_free(struct workers *workers)
{
    ARRAY_EACH (worker, *workers)
        worker_free(worker);
    free(workers->items);
    *workers = (struct workers){0};
}
