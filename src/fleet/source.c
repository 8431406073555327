#include "fleet/source.h"

#include "base/json.h"
#include "base/memory.h"
#include "fleet/fetch.h"
#include "fleet/latest_values.h"
#include "fleet/prometheus_client.h"
#include "fleet/worker.h"

#include <math.h>

/* Room for 64 GPUs with 64 processes each. */
#define LONGEST_STATUS (1 << 20)
#define MAX_STATUS_VALUES 25000
/* An agent at its slowest gives the limit for a status that names none. */
#define LONGEST_INTERVAL_SECONDS 60

static json_t *worker_from(const struct answer *answer, const char *address, const fleet_source *source)
{
    if (answer->failure)
        return worker_without_status(NULL, address, answer->status == FETCH_NO_ANSWER ? "dead" : "error",
                                     answer->failure);
    if (!json_text_at(answer->body, "host", NULL) || !json_is_array(json_at(answer->body, "gpus")))
        return worker_without_status(NULL, address, "error", "it answers, but is no jobmeter agent");
    double stale_after = json_number_at(source, "stale_after");
    if (isnan(stale_after))
        stale_after = fmin(json_number_at(answer->body, "stale_after_seconds"),
                           latest_values_stale_after(LONGEST_INTERVAL_SECONDS));
    return worker_of(answer->body, address, stale_after);
}

static json_t *ask_agents(const fleet_source *source, struct error *err)
{
    json_t *agents = json_object_get(source, "agents"), *urls = json_array(), *address;
    const char *url;
    json_object_foreach (agents, url, address)
        json_array_append_new(urls, json_textf("%s/status", url));
    struct fetch_options options = {json_number_at(source, "timeout"), LONGEST_STATUS,
                                    json_text_at(source, "token", NULL), json_text_at(source, "ca_file", NULL),
                                    .most_values = MAX_STATUS_VALUES};
    struct answer *answers = fetch_all(urls, &options, err);
    json_decref(urls);
    if (!answers)
        return NULL;
    json_t *workers = json_array();
    json_object_foreach (agents, url, address)
        json_array_append_new(workers,
                              worker_from(&answers[json_array_size(workers)], json_string_value(address), source));
    answers_free(answers, json_array_size(workers));
    return workers;
}

json_t *fleet_read(const fleet_source *source, struct error *warning, struct error *err)
{
    return json_text_at(source, "prometheus", NULL) ? prometheus_workers(source, warning, err)
                                                    : ask_agents(source, err);
}
