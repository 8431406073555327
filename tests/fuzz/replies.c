/* Targets for lists of hosts, and for what their servers answer. */
#include "base/hostlist.h"
#include "base/json.h"
#include "cli/fleet_table.h"
#include "fleet/fetch.h"
#include "fleet/hosts.h"
#include "fleet/placement.h"
#include "fleet/prometheus_client.h"
#include "fleet/source.h"
#include "fleet/worker_json.h"
#include "fuzz.h"

#include <math.h>
#include <stdint.h>

#define NOW 1.7e9

static const struct buffer *reply;

/* These two take the place of fleet/fetch.c, so nothing is sent anywhere. */
struct fetch_answer *fetch_all(const struct fleet_source *source, const struct name_list *urls,
                               struct fetch_limits limits, struct error *err)
{
    (void)source, (void)limits, (void)err;
    struct fetch_answer *answers = xcalloc(urls->count, sizeof(*answers));
    for (size_t i = 0; i < urls->count; i++)
        answers[i] = (struct fetch_answer){200, json_loadb(reply->data, reply->size, 0, NULL)};
    return answers;
}

void fetch_answers_free(struct fetch_answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_decref(answers[i].body);
    free(answers);
}

static void show_workers(const struct workers *workers, const struct fleet_history *history)
{
    struct selection selection = {0};
    selection_set_order(&selection, "vram", false, &(struct error){0});
    struct selected_workers sorted = selection_apply(&selection, workers);
    struct buffer page = {0};
    struct job_needs needs = {{(double[]){2e9, 1e9}, 2}, .memory = 1e9, .pools_nvlink = true};
    struct placements placements = placements_find(&sorted, &needs);
    fleet_print_table(&sorted, SIZE_MAX, 80);
    fleet_print_csv(&sorted, "", true);
    workers_append_page_json(&page, &(struct page_header){0}, &sorted, history);
    placements_free(&placements);
    buffer_free(&page);
    free((void *)sorted.items);
}

static bool show_fleet(const struct fleet_source *source, const struct buffer *input)
{
    struct error err = {0};
    struct fleet_history history = {.step = 10};
    struct workers workers = {0};
    reply = input;
    if (accepted(fleet_read(source, &workers, &(struct error){0}, &err), &err)) {
        if (source->prometheus)
            accepted(prometheus_history(source, &history, &err), &err);
        fleet_history_update(&history, &workers, NOW);
        show_workers(&workers, &history);
    }
    bool is_read = workers.count && workers.items[0].status.gpus.count;
    fleet_history_free(&history);
    workers_free(&workers);
    return is_read;
}

bool fuzz_agent(const struct buffer *input)
{
    return show_fleet(&(struct fleet_source){{(char *[]){"http://a", "http://b"}, 2}, .stale_after = NAN}, input);
}

bool fuzz_prometheus(const struct buffer *input)
{
    return show_fleet(&(struct fleet_source){.prometheus = "p", .stale_after = NAN}, input);
}

bool fuzz_fleet_hosts(const struct buffer *input)
{
    struct host_list typed = {0}, saved = {0};
    struct error err = {0};
    scratch_write("hosts", input->data, input->size);
    bool is_read = accepted(host_list_add_text(&typed, input->data, &err), &err);
    is_read |= accepted(host_list_add_file(&saved, "hosts", &err), &err);
    host_list_free(&typed);
    host_list_free(&saved);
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
