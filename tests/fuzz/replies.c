/* Targets for lists of hosts, and for what their servers answer. */
#include "base/hostlist.h"
#include "base/json.h"
#include "cli/fleet_table.h"
#include "fleet/choice.h"
#include "fleet/fetch.h"
#include "fleet/hosts.h"
#include "fleet/placement.h"
#include "fleet/prometheus_client.h"
#include "fleet/source.h"
#include "fuzz.h"

#include <stdint.h>

#define NOW 1.7e9

static const struct buffer *reply;

/* These two take the place of fleet/fetch.c, so nothing is sent anywhere. */
struct answer *fetch_all(const json_t *urls, const struct fetch_options *options, struct error *err)
{
    (void)options, (void)err;
    struct answer *answers = xcalloc(json_array_size(urls), sizeof(*answers));
    for (size_t i = 0; i < json_array_size(urls); i++)
        answers[i] = (struct answer){200, json_loadb(reply->data, reply->size, 0, NULL)};
    return answers;
}

void answers_free(struct answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_decref(answers[i].body);
    free(answers);
}

static void place_a_job(const json_t *workers)
{
    struct demand demand = {.memory = 1e9, .pools_nvlink = true};
    *ARRAY_PUSH(demand.vram) = 2e9;
    *ARRAY_PUSH(demand.vram) = 1e9;
    json_decref(placements(workers, &demand));
    free(demand.vram.items);
}

/* Takes `source`. */
static bool show_fleet(json_t *source, const struct buffer *input)
{
    struct error err = {0};
    struct history history = {.step = 10};
    reply = input;
    json_t *workers = fleet_read(source, &(struct error){0}, &err), *order = order_parse("vram", false, &err);
    if (accepted(workers ? 0 : -1, &err)) {
        if (json_object_get(source, "prometheus"))
            accepted(prometheus_history(source, &history, &err), &err);
        history_attach(&history, workers, NOW);
        workers_sort(workers, order);
        fleet_print_table(workers, SIZE_MAX, 80);
        fleet_print_csv(workers, "", true);
        place_a_job(workers);
    }
    bool is_read = json_array_size(json_at(workers, "0/gpus"));
    history_free(&history);
    json_decref(order);
    json_decref(workers);
    json_decref(source);
    return is_read;
}

bool fuzz_agent(const struct buffer *input)
{
    return show_fleet(json_pack("{s{ssss}}", "agents", "a", "a", "b", "b"), input);
}

bool fuzz_prometheus(const struct buffer *input)
{
    return show_fleet(json_pack("{ss}", "prometheus", "p"), input);
}

bool fuzz_fleet_hosts(const struct buffer *input)
{
    struct host_list typed = {json_object()}, saved = {json_object()};
    struct error err = {0};
    scratch_write("hosts", input->data, input->size);
    bool is_read = accepted(host_list_add_text(&typed, input->data, &err), &err);
    is_read |= accepted(host_list_add_file(&saved, "hosts", &err), &err);
    json_decref(typed.urls);
    json_decref(saved.urls);
    return is_read;
}

bool fuzz_slurm_hosts(const struct buffer *input)
{
    struct name_list hosts = {0};
    struct error err = {0};
    bool is_read = accepted(hostlist_expand(input->data, &hosts, &err), &err);
    name_list_free(&hosts);
    return is_read;
}
