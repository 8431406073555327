#include "fleet/worker_json.h"

#include "base/json.h"
#include "fleet/latest_values.h"
#include "model/object_json.h"

#include <math.h>

/* No agent samples less often, so no status is fresh for longer than this interval allows. */
#define LONGEST_INTERVAL_SECONDS 60

/* This does for the JSON that is passed on what status_forget_impossible does. Jansson bounds the depth. */
static void forget_impossible(json_t *value)
{
    const char *key;
    size_t index;
    json_t *member;
    json_array_foreach (value, index, member)
        forget_impossible(member);
    json_object_foreach (value, key, member) {
        if (json_number_value(member) < 0 && !status_field_may_be_negative(field_find(status_gpu_type(), key)))
            json_put(value, key, NULL);
        else
            forget_impossible(member);
    }
}

#define DROP_ITEMS(list, type, item, is_dropped) \
    do {                                         \
        size_t kept = 0;                         \
        ARRAY_EACH (item, list) {                \
            if (is_dropped)                      \
                type##_free(item);               \
            else                                 \
                (list).items[kept++] = *(item);  \
        }                                        \
        (list).count = kept;                     \
    } while (0)

/* An item as small as `0` becomes a whole struct, so a worker keeps only the items that its row or a placement uses.
 * The first slice stays because it shows that the card is sliced. */
static void drop_unused_items(struct machine_status *status)
{
    DROP_ITEMS(status->problems, status_problem, problem, problem > status->problems.items);
    ARRAY_EACH (gpu, status->gpus) {
        DROP_ITEMS(gpu->processes, status_process, process, true);
        DROP_ITEMS(gpu->nvlink_peers, status_peer, peer, !peer->kind && !peer->uuid);
        DROP_ITEMS(gpu->mig_slices, status_slice, slice,
                   slice > gpu->mig_slices.items && isnan(slice->memory_total_bytes));
    }
}

struct worker worker_from_reply(json_t *reply, const char *address, double stale_after)
{
    const char *host = json_string_value(json_object_get(reply, "host"));
    json_t *gpus = json_object_get(reply, "gpus");
    if (!host || !json_is_array(gpus))
        return worker_that_is_no_agent(NULL, address);
    if (json_array_size(gpus) > WORKER_MAX_GPUS)
        return worker_with_too_many_gpus(host, address);
    struct machine_status status;
    object_from_json(machine_status_type(), machine_status_init(&status), reply, NULL);
    drop_unused_items(&status);
    if (isnan(stale_after))
        stale_after = fmin(status.stale_after_seconds, latest_values_stale_after(LONGEST_INTERVAL_SECONDS));
    bool has_sample = !json_is_null(json_object_get(reply, "age_seconds"));
    struct worker worker = worker_of(&status, address, has_sample, stale_after);
    if (worker_has_readings(&worker)) {
        forget_impossible(gpus);
        worker.sent_gpus = json_incref(gpus);
    }
    return worker;
}

static void put_field(json_t *json, struct value value)
{
    json_put(json, value.field->name, value_to_json(value));
}

/* Prometheus knows only some fields of a GPU and of a slice, and the others are left out. */
static json_t *scraped_gpu_to_json(const struct status_gpu *gpu)
{
    json_t *json = object_to_json(status_gpu_type(), gpu, NULL);
    json_object_del(json, FIELD_OF(status_gpu, age_seconds)->name);
    json_object_del(json, FIELD_OF(status_gpu, power_limit_watts)->name);
    json_object_del(json, FIELD_OF(status_gpu, processes)->name);
    json_object_del(json, FIELD_OF(status_gpu, sees_all_processes)->name);
    json_t *slices = json_object_get(json, FIELD_OF(status_gpu, mig_slices)->name);
    ARRAY_EACH (slice, gpu->mig_slices) {
        json_t *item = json_array_get(slices, (size_t)(slice - gpu->mig_slices.items));
        json_object_clear(item);
        put_field(item, VALUE_OF(status_slice, slice, uuid));
        put_field(item, VALUE_OF(status_slice, slice, memory_used_bytes));
        put_field(item, VALUE_OF(status_slice, slice, memory_total_bytes));
    }
    return json;
}

static json_t *gpus_to_json(const struct worker *worker)
{
    if (worker->sent_gpus || !worker_has_readings(worker))
        return json_incref(worker->sent_gpus);
    json_t *gpus = json_array();
    ARRAY_EACH (gpu, worker->status.gpus)
        json_array_append_new(gpus, scraped_gpu_to_json(gpu));
    return gpus;
}

static json_t *history_to_json(const struct fleet_history *history, const char *address)
{
    json_t *lines = json_object();
    for (enum history_line line = 0; line < HISTORY_LINES; line++) {
        double percents[HISTORY_POINTS];
        json_t *points = json_child_array(lines, history_line_field(line)->name);
        fleet_history_get(history, address, line, percents);
        for (size_t i = 0; i < HISTORY_POINTS; i++)
            json_array_append_new(points, json_figure(percents[i]));
    }
    return lines;
}

static json_t *workers_to_json(const struct selected_workers *workers, const struct fleet_history *history)
{
    json_t *items = json_array();
    ARRAY_EACH (worker, *workers) {
        json_t *item = object_to_json(worker_row_type(), &(*worker)->row, NULL);
        json_put(item, "gpus", gpus_to_json(*worker));
        if (history)
            json_put(item, "history", history_to_json(history, (*worker)->row.address));
        json_array_append_new(items, item);
    }
    return items;
}

void workers_print_json(const struct selected_workers *workers, bool on_one_line)
{
    json_t *json = workers_to_json(workers, NULL);
    struct buffer text = {0};
    (on_one_line ? json_append_compact : json_append_indented)(&text, json);
    printf("%s%s", text.data, on_one_line ? "\n" : "");
    buffer_free(&text);
    json_decref(json);
}

void workers_append_page_json(struct buffer *out, const struct page_header *header,
                              const struct selected_workers *workers, const struct fleet_history *history)
{
    json_t *json = object_to_json(page_header_type(), header, NULL);
    json_put(json, "workers", workers_to_json(workers, history));
    json_append_compact(out, json);
    json_decref(json);
}
