#include "fleet/worker.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define BUSY_GPU_PERCENT 10
#define BUSY_CPU_PERCENT 25
/* Pools take time with the square of this. */
#define MAX_GPUS 256

const char *const worker_states[] = {"dead", "error", "stale", "degraded", "busy", "up", "idle", NULL};

bool worker_has_readings(const json_t *worker)
{
    return !text_is_one_of(json_text_at(worker, "state", ""), (const char *const[]){"dead", "error", "stale", NULL});
}

bool gpu_is_read(const json_t *gpu)
{
    return text_is_one_of(json_text_at(gpu, "state", "ok"), (const char *const[]){"ok", "asleep", NULL});
}

static bool has_peer(const json_t *gpu, const char *key, const char *value)
{
    size_t index;
    json_t *peer;
    json_array_foreach (json_object_get(gpu, "nvlink_peers"), index, peer)
        if (value && text_equal(json_text_at(peer, key, ""), value))
            return true;
    return false;
}

static bool are_linked(const json_t *a, const json_t *b)
{
    if (!gpu_is_read(a) || !gpu_is_read(b) || json_at(a, "mig_slices/0") || json_at(b, "mig_slices/0"))
        return false;
    return has_peer(a, "uuid", json_text_at(b, "uuid", NULL)) || has_peer(b, "uuid", json_text_at(a, "uuid", NULL)) ||
           (has_peer(a, "kind", "switch") && has_peer(b, "kind", "switch"));
}

size_t *gpu_pools(const json_t *gpus)
{
    size_t *pools = xcalloc(json_array_size(gpus) + 1, sizeof(*pools));
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        pools[i] = i;
        for (size_t j = 0; j < i; j++) {
            if (pools[j] == pools[i] || !are_linked(json_array_get(gpus, i), json_array_get(gpus, j)))
                continue;
            size_t kept = pools[i] < pools[j] ? pools[i] : pools[j], gone = pools[i] + pools[j] - kept;
            for (size_t k = 0; k <= i; k++)
                pools[k] = pools[k] == gone ? kept : pools[k];
        }
    }
    return pools;
}

static double most_linked(const json_t *gpus)
{
    size_t *pools = gpu_pools(gpus), most = 0;
    for (size_t pool = 0; pool < json_array_size(gpus); pool++) {
        size_t members = 0;
        for (size_t i = pool; i < json_array_size(gpus); i++)
            members += pools[i] == pool;
        most = members > most ? members : most;
    }
    free(pools);
    return most > 1 ? (double)most : 0;
}

/* Of the cards that give the figure. All are NAN if none does. */
struct tally {
    double sum, mean, most;
};

static struct tally tally(const json_t *gpus, const char *key)
{
    double sum = 0, most = NAN;
    size_t index, known = 0;
    json_t *gpu;
    json_array_foreach (gpus, index, gpu) {
        double value = json_number_at(gpu, key);
        known += !isnan(value);
        sum += isnan(value) ? 0 : value;
        most = fmax(most, value);
    }
    return (struct tally){known ? sum : NAN, known ? sum / (double)known : NAN, most};
}

/* Used and total are of the same cards, or a card that is not read would look empty. */
static void put_vram(json_t *worker, const json_t *gpus)
{
    double used = 0, total = 0, fullest = NAN, most_free = NAN;
    size_t index;
    json_t *gpu;
    json_array_foreach (gpus, index, gpu) {
        double its_used = json_number_at(gpu, "memory_used_bytes"), size = json_number_at(gpu, "memory_total_bytes");
        if (!(its_used >= 0 && size > 0))
            continue;
        used += its_used;
        total += size;
        fullest = fmax(fullest, 100 * its_used / size);
        most_free = fmax(most_free, fmax(size - its_used, 0));
    }
    json_put_number(worker, "vram_used_bytes", total ? used : NAN);
    json_put_number(worker, "vram_total_bytes", total ? total : NAN);
    json_put_number(worker, "vram_fullest_percent", round(10 * fullest) / 10);
    json_put_number(worker, "vram_most_free_bytes", most_free);
}

static void put_model(json_t *worker, const json_t *gpus)
{
    json_t *seen = json_object(), *gpu;
    struct buffer names = {0};
    size_t index;
    json_array_foreach (gpus, index, gpu) {
        const char *name = json_text_at(gpu, "name", NULL);
        if (name && !json_object_get(seen, name)) {
            json_put(seen, name, NULL);
            buffer_printf(&names, "%s%s", names.size ? ", " : "", name);
        }
    }
    json_put_text(worker, "gpu_model", names.data);
    buffer_free(&names);
    json_decref(seen);
}

static json_t *trouble_of(const json_t *status)
{
    size_t index;
    json_t *gpu;
    json_array_foreach (json_object_get(status, "gpus"), index, gpu)
        if (!gpu_is_read(gpu))
            return json_textf("GPU %d is %s", json_int_at(gpu, "index", 0), json_text_at(gpu, "state", ""));
    return json_at(status, "problems/0") ? json_text(json_text_at(status, "problems/0/reason", "a sensor fails"))
                                         : NULL;
}

/* That there is no link takes proof from every card. */
static double nvlink_gpus(const json_t *status)
{
    json_t *trouble = trouble_of(status);
    double linked = most_linked(json_object_get(status, "gpus"));
    bool is_known = status && (linked || !trouble);
    json_decref(trouble);
    return is_known ? linked : NAN;
}

/* With no status, every figure is null. */
static json_t *describe(const char *host, const char *address, const json_t *status)
{
    static const char *const copied[] = {"age_seconds", "cpu_count", "cpu_percent", "memory_used_bytes",
                                         "memory_total_bytes"};
    json_t *worker = json_object(), *gpus = json_object_get(status, "gpus");
    bool gpus_known = gpus && (json_array_size(gpus) || !json_at(status, "problems/0"));
    json_put_text(worker, "host", host && *host ? host : address);
    json_put_text(worker, "address", address);
    json_put(worker, "state", NULL);
    json_put(worker, "reason", NULL);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_put_number(worker, copied[i], json_number_at(status, copied[i]));
    json_put_number(worker, "gpu_count", gpus_known ? (double)json_array_size(gpus) : NAN);
    put_model(worker, gpus);
    json_put_number(worker, "gpu_percent", round(10 * tally(gpus, "utilization_percent").mean) / 10);
    put_vram(worker, gpus);
    json_put_number(worker, "temperature_celsius", tally(gpus, "temperature_celsius").most);
    json_put_number(worker, "power_watts", tally(gpus, "power_watts").sum);
    json_put_number(worker, "nvlink_gpus", nvlink_gpus(status));
    json_put(worker, "gpus", json_incref(gpus));
    return worker;
}

json_t *worker_without_status(const char *host, const char *address, const char *state, const char *reason)
{
    json_t *worker = describe(host, address, NULL);
    json_put_text(worker, "state", state);
    json_put_text(worker, "reason", reason);
    return worker;
}

/* Idle takes proof. A card that gives no use, as under MIG, must have no process. */
static const char *activity_of(const json_t *status)
{
    double cpu = json_number_at(status, "cpu_percent");
    bool is_busy = cpu >= BUSY_CPU_PERCENT, is_known = !isnan(cpu);
    size_t index;
    json_t *gpu;
    json_array_foreach (json_object_get(status, "gpus"), index, gpu) {
        double use = json_number_at(gpu, "utilization_percent");
        is_busy |= use >= BUSY_GPU_PERCENT;
        is_known &= !isnan(use) || json_number_at(gpu, "process_count") == 0 ||
                    text_equal(json_text_at(gpu, "state", ""), "asleep");
    }
    return is_busy ? "busy" : is_known ? "idle" : "up";
}

/* A negative use would make a card larger than it is. Jansson bounds the depth. */
static void forget_impossible(json_t *value)
{
    const char *key;
    size_t index;
    json_t *member;
    json_array_foreach (value, index, member)
        forget_impossible(member);
    json_object_foreach (value, key, member) {
        if (json_number_value(member) < 0 &&
            !text_is_one_of(key, (const char *const[]){"temperature_celsius", "age_seconds", NULL}))
            json_put(value, key, NULL);
        else
            forget_impossible(member);
    }
}

json_t *worker_of(json_t *status, const char *address, double stale_after)
{
    forget_impossible(status);
    const char *host = json_text_at(status, "host", NULL);
    double age = json_number_at(status, "age_seconds");
    if (json_array_size(json_object_get(status, "gpus")) > MAX_GPUS)
        return worker_without_status(host, address, "error", "it lists more GPUs than a machine can have");
    if (age > stale_after || json_is_null(json_object_get(status, "age_seconds"))) {
        json_t *worker = worker_without_status(host, address, "stale", "it has no sample yet");
        if (!isnan(age))
            json_put(worker, "reason", json_textf("its last sample is %s old", format_duration(age).text));
        json_put_number(worker, "age_seconds", age);
        return worker;
    }
    json_t *worker = describe(host, address, status), *trouble = trouble_of(status);
    json_put_text(worker, "state", trouble ? "degraded" : activity_of(status));
    json_put(worker, "reason", trouble);
    return worker;
}

void workers_keep_names(json_t *workers, const json_t *earlier)
{
    json_t *names = json_object(), *worker;
    size_t index;
    json_array_foreach (earlier, index, worker)
        json_object_set(names, json_text_at(worker, "address", ""), json_object_get(worker, "host"));
    json_array_foreach (workers, index, worker) {
        const char *address = json_text_at(worker, "address", "");
        if (text_equal(json_text_at(worker, "host", ""), address) && json_object_get(names, address))
            json_object_set(worker, "host", json_object_get(names, address));
    }
    json_decref(names);
}
