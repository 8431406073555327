#include "fleet/prometheus_client.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"
#include "fleet/fetch.h"
#include "fleet/scrape.h"

#include <math.h>
#include <string.h>

#define LONGEST_ANSWER (512 << 20)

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
/* With these parentheses, Prometheus matches the many series on the left only once. */
static const char present_query[] =
    "{__name__=~\"jobmeter_(" NAMES ")\",$} or (" TARGETS " or " PART("known", KNOWN) ")";

#define FRESH " and on (job, instance) (jobmeter_sample_age_seconds{$} <= jobmeter_sample_stale_after_seconds{$})"
static const char *const history_queries[HISTORY_LINES] = {
    [HISTORY_CPU] = "100 * jobmeter_cpu_utilization_ratio{$}" FRESH,
    [HISTORY_GPU] = "100 * avg by (job, instance) (jobmeter_gpu_utilization_ratio{$})" FRESH,
    [HISTORY_VRAM] =
        "100 * max by (job, instance) (jobmeter_gpu_memory_bytes{$} / jobmeter_gpu_memory_total_bytes{$})" FRESH,
};

static void append_encoded(struct buffer *out, const char *text, const char *selector)
{
    for (; *text; text++) {
        if (*text == '$' && selector)
            url_append_encoded(out, selector, "_");
        else
            url_append_encoded(out, (char[]){*text, 0}, "_");
    }
}

static char *url_of(const struct fleet_source *source, const char *call, const char *query)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/api/v1/%squery=", source->prometheus, call);
    append_encoded(&url, query, text_or(source->selector, ""));
    return buffer_take(&url);
}

/* When a store behind it fails, Prometheus answers with the data of the others, as a success with warnings. */
static void note_partial_data(const json_t *answer, struct error *warning)
{
    size_t index;
    json_t *item;
    /* VictoriaMetrics has a flag in place of the warnings. */
    const char *cause = json_is_true(json_at(answer, "isPartial")) ? "some of its stores did not answer" : NULL;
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

/* Frees `urls`, and gives an array with the result of each. */
static json_t *ask(const struct fleet_source *source, struct name_list *urls, struct error *warning, struct error *err)
{
    size_t count = urls->count;
    struct fetch_answer *answers = fetch_all(source, urls, (struct fetch_limits){LONGEST_ANSWER}, err);
    name_list_free(urls);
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
    fetch_answers_free(answers, count);
    return results;
}

static double number_in(const json_t *object, const char *path)
{
    double value;
    return parse_number(json_text_at(object, path, ""), &value) ? value : NAN;
}

static struct scraped_series read_series(const json_t *series)
{
    const json_t *labels = json_object_get(series, "metric");
    /* Prometheus renames a label that the scrape configuration sets too. */
    const char *host_label = json_object_get(labels, "exported_host") ? "exported_host" : "host";
    return (struct scraped_series){
        .name = json_text_at(labels, "jobmeter_part", json_text_at(labels, "__name__", "")),
        .value = number_in(series, "value/1"),
        .instance = json_text_at(labels, "instance", ""),
        .job = json_text_at(labels, "job", ""),
        .host = json_text_at(labels, "host", NULL),
        .own_host = json_text_at(labels, host_label, NULL),
        .gpu = number_in(labels, "gpu"),
        .uuid = json_text_at(labels, "uuid", ""),
        .slice = json_text_at(labels, "slice", ""),
        .state = json_text_at(labels, "state", NULL),
        .gpu_name = json_text_at(labels, "name", NULL),
        .vendor = json_text_at(labels, "vendor", NULL),
        .pci_bus_id = json_text_at(labels, "pci_bus_id", NULL),
        .shares_system_memory = text_equal(json_text_at(labels, "shares_system_memory", ""), "true"),
        .peer_kind = json_text_at(labels, "peer_kind", NULL),
        .peer_pci_bus_id = json_text_at(labels, "peer_pci_bus_id", NULL),
        .peer_uuid = json_text_at(labels, "peer_uuid", NULL),
    };
}

int prometheus_workers(const struct fleet_source *source, struct workers *workers, struct error *warning,
                       struct error *err)
{
    struct name_list urls = {0};
    *ARRAY_PUSH(urls) = url_of(source, "query?", present_query);
    json_t *results = ask(source, &urls, warning, err), *item;
    if (!results)
        return -1;
    struct scrapes scrapes = {0};
    size_t index;
    json_array_foreach (json_array_get(results, 0), index, item) {
        struct scraped_series series = read_series(item);
        scrapes_add(&scrapes, &series);
    }
    json_decref(results);
    scrapes_finish(&scrapes, source->stale_after, workers);
    if (workers->count)
        return 0;
    if (*warning->message)
        return error_set(err, "no worker is known. %s", warning->message);
    error_set(err, "Prometheus has no jobmeter agent among its targets%s",
              *text_or(source->selector, "") ? " that --selector matches" : "");
    return error_advise(err, 0, "integrations/prometheus has a scrape configuration.");
}

int prometheus_history(const struct fleet_source *source, struct fleet_history *history, struct error *err)
{
    double now = clock_unix();
    char call[128];
    snprintf(call, sizeof(call), "query_range?start=%.3f&end=%.3f&step=%.3f&",
             now - (HISTORY_POINTS - 1) * history->step, now, history->step);
    struct name_list urls = {0};
    for (size_t line = 0; line < HISTORY_LINES; line++)
        *ARRAY_PUSH(urls) = url_of(source, call, history_queries[line]);
    struct error warning = {0};
    json_t *results = ask(source, &urls, &warning, err), *result, *series, *point;
    size_t line, index, place;
    if (!results)
        return -1;
    json_array_foreach (results, line, result)
        json_array_foreach (result, index, series)
            json_array_foreach (json_object_get(series, "values"), place, point)
                fleet_history_add(history, json_text_at(series, "metric/instance", ""), (enum history_line)line,
                                  json_number_at(point, "0"), number_in(point, "1"));
    json_decref(results);
    return *warning.message ? error_set(err, "%s", warning.message) : 0;
}
