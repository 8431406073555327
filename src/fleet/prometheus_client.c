#include "fleet/prometheus_client.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/fetch.h"
#include "fleet/status.h"
#include "fleet/worker.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define LONGEST_ANSWER (512 << 20)
/* Twice Prometheus's default interval, and the time that a scrape may take. */
#define OLDEST_SCRAPE_SECONDS 130

/* In a query, $ stands for the user's label matchers. It is a single query, so that all of it is of one moment.
 * `or` goes by labels and not by names, so a label tells its parts apart. A dead target has only `up`. It is known
 * for an agent by its job: by the job's name, or by what the job gave in the last hour. */
#define KNOWN "last_over_time(jobmeter_host_info{$}[1h])"
#define OF_AGENTS(what) "(" what " and on (job) (" KNOWN " or up{job=~\".*jobmeter.*\",$}))"
#define PART(name, query) "label_replace(" query ", \"jobmeter_part\", \"" name "\", \"\", \"\")"
#define NAMES                                                                                                \
    "host_info|sample_age_seconds|sample_stale_after_seconds|sensor_problems|cpus|cpu_utilization_ratio|"    \
    "memory_(used|total)_bytes|gpu_(info|state|utilization_ratio|temperature_celsius|power_watts|processes|" \
    "nvlinks|(slice_)?memory_(total_)?bytes)"
#define TARGETS PART("up", OF_AGENTS("up{$}")) " or " PART("scrape_age", OF_AGENTS("time() - timestamp(up{$})"))
/* The parentheses have the many series on the left matched only once. */
static const char present_query[] =
    "{__name__=~\"jobmeter_(" NAMES ")\",$} or (" TARGETS " or " PART("known", KNOWN) ")";

#define FRESH " and on (job, instance) (jobmeter_sample_age_seconds{$} <= jobmeter_sample_stale_after_seconds{$})"
static const char *const history_queries[HISTORY_LINES] = {
    [HISTORY_CPU] = "100 * jobmeter_cpu_utilization_ratio{$}" FRESH,
    [HISTORY_GPU] = "100 * avg by (job, instance) (jobmeter_gpu_utilization_ratio{$})" FRESH,
    [HISTORY_VRAM] =
        "100 * max by (job, instance) (jobmeter_gpu_memory_bytes{$} / jobmeter_gpu_memory_total_bytes{$})" FRESH,
};

enum owner {
    OF_WORKER,
    OF_GPU,
    OF_SLICE
};

/* Where each series goes in a status. */
static const struct {
    const char *name, *field;
    enum owner owner;
    double scale;
} numbers[] = {
    {"up", "up", OF_WORKER, 1},
    {"scrape_age", "scrape_age", OF_WORKER, 1},
    {"jobmeter_sample_age_seconds", "age_seconds", OF_WORKER, 1},
    {"jobmeter_sample_stale_after_seconds", "stale_after_seconds", OF_WORKER, 1},
    {"jobmeter_sensor_problems", "problem_count", OF_WORKER, 1},
    {"jobmeter_cpus", "cpu_count", OF_WORKER, 1},
    {"jobmeter_cpu_utilization_ratio", "cpu_percent", OF_WORKER, 100},
    {"jobmeter_memory_used_bytes", "memory_used_bytes", OF_WORKER, 1},
    {"jobmeter_memory_total_bytes", "memory_total_bytes", OF_WORKER, 1},
    {"jobmeter_gpu_utilization_ratio", "utilization_percent", OF_GPU, 100},
    {"jobmeter_gpu_memory_bytes", "memory_used_bytes", OF_GPU, 1},
    {"jobmeter_gpu_memory_total_bytes", "memory_total_bytes", OF_GPU, 1},
    {"jobmeter_gpu_temperature_celsius", "temperature_celsius", OF_GPU, 1},
    {"jobmeter_gpu_power_watts", "power_watts", OF_GPU, 1},
    {"jobmeter_gpu_processes", "process_count", OF_GPU, 1},
    {"jobmeter_gpu_slice_memory_bytes", "memory_used_bytes", OF_SLICE, 1},
    {"jobmeter_gpu_slice_memory_total_bytes", "memory_total_bytes", OF_SLICE, 1},
};

static void append_encoded(struct buffer *out, const char *text, const char *selector)
{
    for (; *text; text++) {
        if (*text == '$' && selector)
            append_encoded(out, selector, NULL);
        else
            buffer_printf(out, isalnum((unsigned char)*text) || *text == '_' ? "%c" : "%%%02X", (unsigned char)*text);
    }
}

static json_t *url_of(const json_t *source, const char *call, const char *query)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/api/v1/%squery=", json_text_at(source, "prometheus", ""), call);
    append_encoded(&url, query, json_text_at(source, "selector", ""));
    json_t *text = json_text(url.data);
    buffer_free(&url);
    return text;
}

/* When a store behind it fails, Prometheus answers with the data of the others, as a success with warnings. */
static void note_partial_data(const json_t *answer, struct error *warning)
{
    size_t index;
    json_t *item;
    /* VictoriaMetrics has a flag instead. */
    const char *cause = json_true_at(answer, "isPartial") ? "some of its stores did not answer" : NULL;
    json_array_foreach (json_object_get(answer, "warnings"), index, item)
        /* Before version 3, remarks on a query's style come among the warnings. */
        if (!cause && json_is_string(item) && !text_starts_with(json_string_value(item), "PromQL info"))
            cause = json_string_value(item);
    if (!cause)
        return;
    char *masked = secrets_mask_text(cause);
    error_set(warning, "Prometheus's answer is incomplete, so workers or figures may be missing: %s", masked);
    text_make_printable(warning->message);
    free(masked);
}

/* Takes `urls`, and gives the result of each. */
static json_t *ask(const json_t *source, json_t *urls, struct error *warning, struct error *err)
{
    struct fetch_options options = {json_number_at(source, "timeout"), LONGEST_ANSWER,
                                    json_text_at(source, "token", NULL), json_text_at(source, "ca_file", NULL),
                                    .uses_proxy = true};
    size_t count = json_array_size(urls);
    struct answer *answers = fetch_all(urls, &options, err);
    json_decref(urls);
    if (!answers)
        return NULL;
    json_t *results = json_array();
    for (size_t i = 0; i < count && results; i++) {
        json_t *result = json_at(answers[i].body, "data/result");
        if (!answers[i].failure && json_is_array(result)) {
            json_array_append(results, result);
            note_partial_data(answers[i].body, warning);
            continue;
        }
        /* The URL is left out, since it may hold a password. */
        error_set(err, "cannot ask Prometheus: %s",
                  json_text_at(answers[i].body, "error",
                               answers[i].failure ? answers[i].failure : "the answer is not that of its API"));
        text_make_printable(err->message);
        json_decref(results);
        results = NULL;
    }
    answers_free(answers, count);
    return results;
}

static double number_in(const json_t *object, const char *path)
{
    double value;
    return parse_number(json_text_at(object, path, ""), &value) ? value : NAN;
}

/* The item of the array `key` that has this UUID. A new one has all its `fields`, as null. */
static json_t *item_for(json_t *parent, const char *key, const char *uuid, const char *const *fields)
{
    json_t *items = json_child_array(parent, key), *item = json_item_with(items, "uuid", uuid);
    if (item)
        return item;
    item = json_object();
    for (; *fields; fields++)
        json_put(item, *fields, NULL);
    json_put_text(item, "uuid", uuid);
    json_array_append_new(items, item);
    return item;
}

static json_t *owner_for(json_t *status, enum owner owner, const json_t *labels)
{
    static const char *const of_gpu[] = {"index",
                                         "uuid",
                                         "name",
                                         "vendor",
                                         "pci_bus_id",
                                         "state",
                                         "utilization_percent",
                                         "memory_used_bytes",
                                         "memory_total_bytes",
                                         "shares_system_memory",
                                         "temperature_celsius",
                                         "power_watts",
                                         "nvlink_peers",
                                         "mig_slices",
                                         "process_count",
                                         NULL};
    static const char *const of_slice[] = {"uuid", "memory_used_bytes", "memory_total_bytes", NULL};
    if (owner == OF_WORKER)
        return status;
    json_t *gpu = item_for(status, "gpus", json_text_at(labels, "uuid", ""), of_gpu);
    return owner == OF_GPU ? gpu : item_for(gpu, "mig_slices", json_text_at(labels, "slice", ""), of_slice);
}

static void copy_label(json_t *object, const char *key, const json_t *labels, const char *label)
{
    json_put_text(object, key, json_text_at(labels, label, NULL));
}

static void take_series(json_t *status, const json_t *labels, double value)
{
    const char *name = json_text_at(labels, "jobmeter_part", json_text_at(labels, "__name__", ""));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (text_equal(name, numbers[i].name))
            json_put_number(owner_for(status, numbers[i].owner, labels), numbers[i].field, value * numbers[i].scale);
    if (text_equal(name, "known")) {
        copy_label(status, "last_host", labels, "host");
    } else if (text_equal(name, "jobmeter_host_info")) {
        /* Prometheus renames a label that the scrape configuration sets too. */
        copy_label(status, "host", labels, json_object_get(labels, "exported_host") ? "exported_host" : "host");
    } else if (text_equal(name, "jobmeter_gpu_state")) {
        copy_label(owner_for(status, OF_GPU, labels), "state", labels, "state");
    } else if (text_equal(name, "jobmeter_gpu_info")) {
        json_t *gpu = owner_for(status, OF_GPU, labels);
        json_put_number(gpu, "index", number_in(labels, "gpu"));
        copy_label(gpu, "name", labels, "name");
        copy_label(gpu, "vendor", labels, "vendor");
        copy_label(gpu, "pci_bus_id", labels, "pci_bus_id");
        json_put(gpu, "shares_system_memory",
                 json_boolean(text_equal(json_text_at(labels, "shares_system_memory", ""), "true")));
    } else if (text_equal(name, "jobmeter_gpu_nvlinks") && value > 0) {
        json_t *peer = json_object();
        copy_label(peer, "kind", labels, "peer_kind");
        copy_label(peer, "pci_bus_id", labels, "peer_pci_bus_id");
        json_put_number(peer, "links", value);
        copy_label(peer, "uuid", labels, "peer_uuid");
        json_array_append_new(json_child_array(owner_for(status, OF_GPU, labels), "nvlink_peers"), peer);
    }
}

static json_t *worker_from(json_t *status, const json_t *source)
{
    const char *address = json_text_at(status, "address", ""), *last_host = json_text_at(status, "last_host", NULL);
    double up = json_number_at(status, "up"), age = json_number_at(status, "age_seconds");
    if (isnan(up))
        return worker_without_status(last_host, address, "stale", "Prometheus no longer scrapes it");
    if (up == 0)
        return worker_without_status(last_host, address, "dead", "Prometheus cannot scrape it");
    if (!json_text_at(status, "host", NULL))
        return worker_without_status(last_host, address, "error", "it answers, but is no jobmeter agent");

    double limit = json_number_at(source, "stale_after"), own_limit = json_number_at(status, "stale_after_seconds");
    if (isnan(limit))
        limit = age > own_limit ? own_limit : OLDEST_SCRAPE_SECONDS + fmax(own_limit, 0);
    json_put_number(status, "age_seconds", round(1000 * (age + json_number_at(status, "scrape_age"))) / 1000);
    json_put_number(status, "cpu_percent", round(10 * json_number_at(status, "cpu_percent")) / 10);
    if (json_number_at(status, "problem_count") > 0)
        json_put(status, "problems", json_pack("[{}]"));
    json_sort(json_child_array(status, "gpus"), gpu_compare, NULL);
    return worker_of(status, address, limit);
}

json_t *prometheus_workers(const json_t *source, struct error *warning, struct error *err)
{
    json_t *results = ask(source, json_pack("[o]", url_of(source, "query?", present_query)), warning, err);
    if (!results)
        return NULL;
    json_t *statuses = json_object(), *workers = json_array(), *series, *status;
    size_t index;
    json_array_foreach (json_array_get(results, 0), index, series) {
        const json_t *labels = json_object_get(series, "metric");
        const char *address = json_text_at(labels, "instance", "");
        char key[1024];
        snprintf(key, sizeof(key), "%s %s", address, json_text_at(labels, "job", ""));
        status = json_child_object(statuses, key);
        if (!json_object_size(status))
            json_put_text(status, "address", address);
        take_series(status, labels, number_in(series, "value/1"));
    }
    /* An agent that two jobs scrape, or that has moved to another job, is one worker. */
    json_t *by_address = json_object(), *worker;
    const char *key;
    json_object_foreach (statuses, key, status) {
        const char *address = json_text_at(status, "address", "");
        worker = json_object_get(by_address, address);
        if (!worker || (!worker_has_readings(worker) && !isnan(json_number_at(status, "up"))))
            json_put(by_address, address, worker_from(status, source));
    }
    json_object_foreach (by_address, key, worker)
        json_array_append(workers, worker);
    json_decref(by_address);
    json_decref(statuses);
    json_decref(results);
    if (json_array_size(workers))
        return workers;
    json_decref(workers);
    if (*warning->message) {
        error_set(err, "no worker is known. %s", warning->message);
        return NULL;
    }
    error_set(err, "Prometheus has no jobmeter agent among its targets%s",
              *json_text_at(source, "selector", "") ? " that --selector matches" : "");
    error_advise(err, 0, "integrations/prometheus has a scrape configuration.");
    return NULL;
}

int prometheus_history(const json_t *source, struct history *history, struct error *err)
{
    double now = clock_unix();
    char call[128];
    snprintf(call, sizeof(call), "query_range?start=%.3f&end=%.3f&step=%.3f&",
             now - (HISTORY_POINTS - 1) * history->step, now, history->step);
    json_t *urls = json_array();
    for (size_t line = 0; line < HISTORY_LINES; line++)
        json_array_append_new(urls, url_of(source, call, history_queries[line]));
    struct error warning = {0};
    json_t *results = ask(source, urls, &warning, err), *result, *series, *point;
    size_t line, index, place;
    if (!results)
        return -1;
    json_array_foreach (results, line, result)
        json_array_foreach (result, index, series)
            json_array_foreach (json_object_get(series, "values"), place, point)
                history_add(history, json_text_at(series, "metric/instance", ""), (enum history_line)line,
                            json_number_at(point, "0"), number_in(point, "1"));
    json_decref(results);
    return *warning.message ? error_set(err, "%s", warning.message) : 0;
}
