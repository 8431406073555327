/* Puts the findings of all nodes in order, and into the summary. */
#include "analysis/diagnosis.h"
#include "analysis/gpu/totals.h"
#include "base/json.h"
#include "base/text.h"

#include <math.h>

/* Where both are found, the first explains the second, and so comes before it. */
static const struct {
    const char *cause, *symptom;
} causes[] = {
    {"memory_growth", "oom_killed"},
    {"memory_growth", "memory_near_limit"},
    {"memory_growth", "swapping"},
    {"memory_growth", "memory_throttled"},
    {"memory_growth", "page_cache_thrashing"},
    {"swapping", "cpu_serial"},
    {"swapping", "gpu_starved_cpu"},
    {"swapping", "gpu_idle_phase"},
    {"memory_throttled", "io_bound"},
    {"memory_throttled", "cpu_serial"},
    {"memory_throttled", "loader_bound"},
    {"memory_throttled", "gpu_starved_cpu"},
    {"memory_throttled", "gpu_starved_io"},
    {"memory_throttled", "gpu_idle_phase"},
    {"page_cache_thrashing", "io_bound"},
    {"page_cache_thrashing", "cpu_serial"},
    {"page_cache_thrashing", "loader_bound"},
    {"page_cache_thrashing", "gpu_starved_cpu"},
    {"page_cache_thrashing", "gpu_starved_io"},
    {"page_cache_thrashing", "gpu_idle_phase"},
    {"memory_near_limit", "io_bound"},
    {"cpu_quota_throttled", "cpu_oversubscribed"},
    {"cpu_quota_throttled", "gpu_starved_cpu"},
    {"cpu_contended", "gpu_starved_cpu"},
    {"cpu_oversubscribed", "gpu_starved_cpu"},
    {"loader_bound", "cpu_serial"},
    {"network_bound", "gpu_starved_io"},
    {"gpu_throttled", "gpu_imbalance"},
    {"gpu_contended", "gpu_imbalance"},
    {"gpu_imbalance", "gpu_underfilled"},
    {"node_unused", "gpu_unused"},
    {"straggler_node", "gpu_underfilled"},
    {"straggler_node", "gpu_idle_phase"},
    {"straggler_node", "gpu_starved_cpu"},
    {"straggler_node", "cpu_serial"},
    {"straggler_node", "cpu_contended"},
    {"straggler_node", "gpu_throttled"},
    {"rank_imbalance", "gpu_imbalance"},
    {"rank_imbalance", "gpu_underfilled"},
    {"rank_imbalance", "gpu_idle_phase"},
    {"rank_imbalance", "gpu_starved_cpu"},
    {"rank_imbalance", "cpu_serial"},
};

static int most_valuable_first(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    if (left->severity != right->severity)
        return left->severity > right->severity ? -1 : 1;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return (left->from > right->from) - (left->from < right->from);
}

static void put_in_order(struct findings *findings)
{
    /* Twice, for a cause of a cause. A mere note explains too little to move up. */
    for (size_t i = 0; i < 2 * COUNT_OF(causes); i++)
        ARRAY_EACH (cause, *findings)
            ARRAY_EACH (symptom, *findings)
                if (text_equal(cause->id, causes[i % COUNT_OF(causes)].cause) &&
                    text_equal(symptom->id, causes[i % COUNT_OF(causes)].symptom) &&
                    (cause->severity > SEVERITY_INFO || symptom->severity == SEVERITY_INFO)) {
                    cause->priority = fmax(cause->priority, symptom->priority + 1e-6);
                    cause->severity = symptom->severity > cause->severity ? symptom->severity : cause->severity;
                }
    if (findings->count)
        qsort(findings->items, findings->count, sizeof(*findings->items), most_valuable_first);
}

/* What the meters showed in the finding's span bounds what a shorter run would save. Without meters, the model does. */
static void put_gains(json_t *object, const struct finding *finding, const struct series *watts, const json_t *summary)
{
    struct figure joules = summary_figure(summary, "/energy/metered/joules");
    /* A shorter run does not save what others spend on a shared card. */
    bool is_shared = old_gpu_totals_of(summary, "others_mean_utilization_percent").largest.value > GPU_IDLE_PERCENT;
    const char *kind = figure_known(joules) && !is_shared ? "metered" : "job";
    double share = finding->most_gain / json_number_at(summary, "run/wall_seconds");
    double in_span = fmax(series_between(watts, finding->from, finding->to).mean, 0);
    in_span *= finding->power_share > 0 ? finding->power_share : 1;
    struct stats overall = series_between(watts, 0, json_number_at(summary, "run/wall_seconds"));
    joules = summary_figure(summary, "/energy/%s/joules", kind);
    double energy_share =
        fmin(overall.mean > 0 ? finding->most_gain * in_span / (overall.mean * overall.seconds) : share, 1);
    bool is_trusted = joules.quality != QUALITY_SUSPECT && !isnan(share);
    json_put_number(object, "max_gain_seconds", finding->most_gain);
    json_put_number(object, "max_gain_joules", is_trusted ? energy_share * joules.value : NAN);
    json_put_number(object, "max_gain_cost",
                    is_trusted ? fmax(share, energy_share) * summary_figure(summary, "/energy/%s/cost", kind).value
                               : NAN);
}

/* Every node gets the same request, so advice to ask for less must hold on all, and after a whole run. */
static void drop_local_savings(struct diagnosis *diagnosis, const json_t *summary)
{
    size_t kept = 0, nodes = json_array_size(json_object_get(summary, "nodes"));
    bool is_whole = json_int_at(summary, "run/exit_code", -1) == 0 && diagnosis->judged_nodes == nodes;
    ARRAY_EACH (finding, diagnosis->findings) {
        size_t needed = text_equal(finding->id, "memory_overrequested")   ? nodes
                        : text_equal(finding->id, "gpu_memory_oversized") ? diagnosis->gpu_nodes
                                                                          : 0;
        bool is_of_many = json_number_at(summary, "run/world_size") > 1;
        if (!needed || !is_of_many || (is_whole && json_array_size(finding->hosts) >= needed)) {
            diagnosis->findings.items[kept++] = *finding;
        } else {
            json_decref(finding->evidence);
            json_decref(finding->hosts);
        }
    }
    diagnosis->findings.count = kept;
}

static json_t *sentences_of(const struct finding *finding, size_t nodes)
{
    struct buffer text = {0};
    const char *region = json_text_at(finding->evidence, "region", NULL), *host = json_text_at(finding->hosts, "0", "");
    size_t hosts = json_array_size(finding->hosts);
    buffer_add(&text, finding->summary);
    if (region)
        buffer_printf(&text, " That is the region \"%s\".", region);
    if (nodes > 1 && hosts == 1 && !finding->is_of_cluster)
        buffer_printf(&text, " This was on %s.", host);
    else if (nodes > 1 && hosts > 1 && !finding->is_of_cluster)
        buffer_printf(&text, " This was on %s, the %s of %s%zu nodes.", host, hosts == 2 ? "worse" : "worst",
                      hosts < nodes ? ""
                      : hosts == 2  ? "the "
                                    : "all ",
                      hosts);
    json_t *sentences = json_text(buffer_text(&text));
    buffer_free(&text);
    return sentences;
}

void diagnosis_finish(struct diagnosis *diagnosis, const struct series *watts, json_t *summary)
{
    struct section root = section_root(summary);
    drop_local_savings(diagnosis, summary);
    put_in_order(&diagnosis->findings);
    json_put(summary, "phases", diagnosis->phases ? json_incref(diagnosis->phases) : json_array());
    json_put(summary, "verdict", diagnosis_verdict(diagnosis));
    json_put_text(json_child_object(summary, "resource_utilization"), "primary_bottleneck",
                  diagnosis_bottleneck(diagnosis));
    if (diagnosis->why_unjudged && text_equal(diagnosis_bottleneck(diagnosis), "None"))
        section_qualify(section_child(root, "resource_utilization"), "primary_bottleneck", QUALITY_PARTIAL,
                        diagnosis->why_unjudged);
    ARRAY_EACH (finding, diagnosis->findings) {
        json_t *object = section_append(root, "findings").object;
        json_put_text(object, "id", finding->id);
        json_put_text(object, "severity", severity_name(finding->severity));
        json_put(object, "summary", sentences_of(finding, json_array_size(json_object_get(summary, "nodes"))));
        json_object_set(object, "evidence", finding->evidence);
        json_put_text(object, "advice", finding->advice);
        json_put_number(object, "start_seconds", finding->from);
        json_put_number(object, "end_seconds", finding->to);
        json_object_set(object, "hosts", finding->hosts);
        put_gains(object, finding, watts, summary);
    }
}
