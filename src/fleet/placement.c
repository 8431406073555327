#include "fleet/placement.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/choice.h"
#include "fleet/worker.h"
#include "model/summary.h"

#include <math.h>
#include <stdint.h>

/* Where it is unknown whose a card's memory was, less than this is the driver's or a desktop's. */
#define MIN_USE_BYTES (256 * MIB)

static int largest_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static void demand_sort(struct demand *demand)
{
    if (demand->vram.count)
        qsort(demand->vram.items, demand->vram.count, sizeof(double), largest_first);
}

static double peak(const json_t *summary, const char *list, size_t index, const char *field, const char **doubt)
{
    struct figure figure = summary_figure(summary, "/%s/%zu/%s", list, index, field);
    if (figure.quality == QUALITY_PARTIAL || figure.quality == QUALITY_SUSPECT)
        *doubt = "a peak of the run is partial or suspect";
    return figure_known(figure) ? figure.value : NAN;
}

/* NAN if unknown, and 0 for a card that the job left alone. */
static double need_on(const json_t *summary, size_t index, const char **doubt)
{
    const json_t *gpu = json_array_get(json_object_get(summary, "gpus"), index);
    if (json_is_false(json_object_get(gpu, "used_by_job")))
        return 0;
    double own = json_number_at(gpu, "job_peak_memory_bytes") > 0
                     ? peak(summary, "gpus", index, "job_peak_memory_bytes", doubt)
                     : NAN;
    double bytes = isnan(own) ? peak(summary, "gpus", index, "peak_memory_bytes", doubt) : own;
    return json_true_at(gpu, "used_by_job") || !(bytes < MIN_USE_BYTES) ? bytes : 0;
}

bool demand_of_run(struct demand *demand, const json_t *summary, const char **doubt)
{
    json_t *gpus = json_object_get(summary, "gpus"), *seen = json_object(), *gpu;
    bool is_known = true;
    size_t index;
    json_array_foreach (gpus, index, gpu) {
        const char *host = json_text_at(gpu, "host", "");
        if (json_object_get(seen, host))
            continue;
        json_put(seen, host, NULL);
        struct demand node = {0};
        for (size_t i = index; i < json_array_size(gpus); i++) {
            double bytes =
                text_equal(json_text_at(json_array_get(gpus, i), "host", ""), host) ? need_on(summary, i, doubt) : 0;
            is_known &= !isnan(bytes);
            if (bytes > 0)
                *ARRAY_PUSH(node.vram) = bytes;
        }
        demand_sort(&node);
        for (size_t i = 0; i < node.vram.count; i++) {
            if (i == demand->vram.count)
                *ARRAY_PUSH(demand->vram) = 0;
            demand->vram.items[i] = fmax(demand->vram.items[i], node.vram.items[i]);
        }
        free(node.vram.items);
    }
    json_decref(seen);
    for (size_t i = 0; i < json_array_size(json_object_get(summary, "nodes")); i++)
        demand->memory = fmax(demand->memory, peak(summary, "nodes", i, "job/peak_memory_bytes", doubt));
    if (!text_equal(json_text_at(summary, "run/state", "complete"), "complete") ||
        json_int_at(summary, "run/exit_code", 0))
        *doubt = "the run did not end well";
    return is_known;
}

/* A card, or a slice of one. */
struct room {
    const json_t *gpu, *holder;
    size_t pool;
    double bytes;
    bool is_taken;
};

struct rooms {
    struct room *items;
    size_t count, capacity;
};

static double room_in(const json_t *holder, const struct demand *demand)
{
    double room = json_number_at(holder, "memory_total_bytes");
    room -= demand->when_empty ? 0 : json_number_at(holder, "memory_used_bytes");
    return room < 0 ? 0 : room;
}

static struct rooms rooms_of(const json_t *gpus, const struct demand *demand)
{
    struct rooms rooms = {0};
    size_t *pools = gpu_pools(gpus), index;
    json_t *gpu;
    json_array_foreach (gpus, index, gpu) {
        const json_t *slices = json_object_get(gpu, "mig_slices");
        size_t count = json_array_size(slices);
        for (size_t i = 0; gpu_is_read(gpu) && i < (count ? count : 1); i++) {
            const json_t *holder = count ? json_array_get(slices, i) : gpu;
            if (!isnan(room_in(holder, demand)))
                *ARRAY_PUSH(rooms) =
                    (struct room){gpu, holder, count ? SIZE_MAX : pools[index], room_in(holder, demand)};
        }
    }
    free(pools);
    return rooms;
}

struct offer {
    const struct room *room;
    bool is_pool;
    double bytes;
};

static bool is_offered(struct offer offer, const struct room *room)
{
    return !room->is_taken && offer.room && (offer.is_pool ? room->pool == offer.room->pool : room == offer.room);
}

/* One that fits beats one that does not. Then a single card beats a pool, which is slower, and the closest wins. */
static bool is_better(struct offer offer, struct offer best, double need)
{
    bool fits = offer.bytes >= need;
    if (!best.room || fits != (best.bytes >= need))
        return !best.room || fits;
    if (fits && offer.is_pool != best.is_pool)
        return best.is_pool;
    return fabs(offer.bytes - need) < fabs(best.bytes - need);
}

static struct offer best_offer(const struct rooms *rooms, double need, bool pools_nvlink)
{
    struct offer best = {0};
    ARRAY_EACH (room, *rooms) {
        struct offer single = {room, false, room->bytes}, pool = {room, true, 0};
        if (room->is_taken)
            continue;
        best = is_better(single, best, need) ? single : best;
        if (!pools_nvlink || room->pool == SIZE_MAX)
            continue;
        ARRAY_EACH (member, *rooms)
            pool.bytes += is_offered(pool, member) ? member->bytes : 0;
        best = pool.bytes > room->bytes && is_better(pool, best, need) ? pool : best;
    }
    return best;
}

static void place_on_gpus(json_t *entry, const json_t *gpus, const struct demand *demand)
{
    struct rooms rooms = rooms_of(gpus, demand);
    json_t *chosen = json_child_array(entry, "gpus");
    double offered = 0, spare = 0, missing = 0;
    bool is_pooled = false;
    ARRAY_EACH (need, demand->vram) {
        struct offer offer = best_offer(&rooms, *need, demand->pools_nvlink);
        offered += offer.bytes;
        spare += fmax(offer.bytes - *need, 0);
        missing += fmax(*need - offer.bytes, 0);
        is_pooled |= offer.is_pool;
        ARRAY_EACH (room, rooms) {
            if (!is_offered(offer, room))
                continue;
            json_t *card = json_object();
            json_put_number(card, "index", json_number_at(room->gpu, "index"));
            json_put_text(card, "uuid", json_text_at(room->holder, "uuid", NULL));
            json_put_text(card, "name", json_text_at(room->gpu, "name", NULL));
            json_put_number(card, "vram_available_bytes", room->bytes);
            json_array_append_new(chosen, card);
            room->is_taken = true;
        }
    }
    json_put(entry, "pooled", json_boolean(is_pooled));
    json_put_number(entry, "vram_available_bytes", demand->vram.count ? offered : NAN);
    json_put_number(entry, "vram_spare_bytes", demand->vram.count ? spare : NAN);
    json_put_number(entry, "vram_missing_bytes", missing);
    free(rooms.items);
}

static double missing_from(const json_t *entry)
{
    return json_number_at(entry, "vram_missing_bytes") + json_number_at(entry, "memory_missing_bytes");
}

bool placement_fits(const json_t *placement)
{
    return missing_from(placement) == 0;
}

static int compare_entries(const json_t *a, const json_t *b, const void *context)
{
    const struct demand *demand = context;
    const char *spare = demand->vram.count ? "vram_spare_bytes" : "memory_available_bytes";
    const double differences[] = {missing_from(a) - missing_from(b),
                                  json_true_at(a, "pooled") - json_true_at(b, "pooled"),
                                  json_number_at(a, spare) - json_number_at(b, spare)};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] < 0 || differences[i] > 0)
            return differences[i] < 0 ? -1 : 1;
    return workers_compare_names(a, b);
}

json_t *placements(const json_t *workers, const struct demand *demand)
{
    static const char *const copied[] = {"host", "address", "state"};
    json_t *entries = json_array(), *worker;
    size_t index;
    json_array_foreach (workers, index, worker) {
        double memory = room_in(worker, demand);
        if (!worker_has_readings(worker) || (demand->memory && isnan(memory)))
            continue;
        json_t *entry = json_object();
        for (size_t i = 0; i < COUNT_OF(copied); i++)
            json_put_text(entry, copied[i], json_text_at(worker, copied[i], NULL));
        place_on_gpus(entry, json_object_get(worker, "gpus"), demand);
        json_put_number(entry, "memory_available_bytes", memory);
        json_put_number(entry, "memory_missing_bytes", fmax(demand->memory - memory, 0));
        json_array_append_new(entries, entry);
    }
    json_sort(entries, compare_entries, demand);
    return entries;
}
