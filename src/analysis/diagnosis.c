#include "analysis/diagnosis.h"

#include "analysis/meters.h"
#include "analysis/trust.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>

#define FEWEST_JUDGED_SAMPLES 5
#define LEAST_COVERED_SHARE 0.5
#define LEAST_LOCAL_CORES 0.5

/* Where both are found, the first explains the second, and so comes before it. */
static const struct {
    const char *cause, *symptom;
} causes[] = {
    {"memory_growth", "oom_killed"},
    {"memory_growth", "memory_near_limit"},
    {"memory_growth", "swapping"},
    {"swapping", "memory_near_limit"},
    {"swapping", "gpu_starved_cpu"},
    {"swapping", "gpu_idle_phase"},
    {"memory_near_limit", "io_bound"},
    {"cpu_quota_throttled", "cpu_oversubscribed"},
    {"cpu_quota_throttled", "gpu_starved_cpu"},
    {"cpu_contended", "gpu_starved_cpu"},
    {"cpu_oversubscribed", "gpu_starved_cpu"},
    {"network_bound", "gpu_starved_io"},
    {"gpu_throttled", "gpu_imbalance"},
    {"gpu_imbalance", "gpu_underfilled"},
};

void diagnosis_start(struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){.why_unjudged = "there is no recording",
                                    .steady_gpu_percent = NAN,
                                    .steady_cpu_percent = NAN,
                                    .steady_busiest_thread = NAN};
}

static struct patient admit(const struct node *node, const struct job_figures *job)
{
    const json_t *allocation = records_first(node->records, RECORD_ALLOCATION);
    const char *scheduler = json_text_at(records_get(node->records, RECORD_RUN, ""), "scheduler/name", NULL);
    struct patient patient = {
        .node = node,
        .job = job,
        .cores_allowed = job->of[JOB_CORES_ALLOWED].value,
        .affinity_cores = json_number_at(allocation, "affinity_cores"),
        .quota_cores = json_number_at(allocation, "cpu_quota_cores"),
        .under_slurm = text_equal(scheduler, "slurm"),
    };
    patient.chose_its_cores =
        scheduler || patient.cores_allowed < json_number_at(records_get(node->records, RECORD_HOST, ""), "cpu_count");
    return patient;
}

static const char *why_unjudged(const struct node *node)
{
    double covered = 0;
    ARRAY_EACH (series, node->series)
        if ((*series)->metric == METRIC_JOB_CPU ||
            ((node->source || node->kind == JOB_MACHINE) && metric_table[(*series)->metric].scope == SCOPE_GPU))
            covered = fmax(covered, (*series)->covered_seconds);
    if (trust_local(node, figure_measured(0)).quality != QUALITY_MEASURED &&
        !(node_total(node, METRIC_JOB_CPU) >= LEAST_LOCAL_CORES * node->seconds))
        return "its work ran elsewhere";
    if (node->kind == JOB_MACHINE && covered == 0)
        return "the whole machine was recorded, and no job";
    if (node->seconds < SHORTEST_JUDGED_SECONDS)
        return "a run under 5 s is too short to judge";
    if (node->samples < FEWEST_JUDGED_SAMPLES || covered < LEAST_COVERED_SHARE * node->seconds)
        return "it has too few samples to judge";
    return NULL;
}

static json_t *phases_of(const struct timeline *timeline)
{
    json_t *phases = json_array(), *phase = NULL;
    ARRAY_EACH (slice, timeline->slices) {
        if (!phase || slice->phase != slice[-1].phase) {
            phase = json_pack("{ssso}", "kind", phase_name(slice->phase), "start_seconds", json_figure(slice->from));
            json_array_append_new(phases, phase);
        }
        json_put_number(phase, "end_seconds", slice->to);
    }
    return phases;
}

static void judge(struct diagnosis *diagnosis, struct patient *patient)
{
    timeline_make(&patient->timeline, patient->node);
    find_memory_problems(patient);
    find_cpu_problems(patient);
    find_io_problems(patient);
    find_idle_gpus(patient);
    find_slow_gpus(patient);
    find_gpu_memory_problems(patient);
    if (!diagnosis->phases) {
        struct stretch steady = timeline_where(&patient->timeline, slice_is_steady, NULL);
        diagnosis->phases = phases_of(&patient->timeline);
        diagnosis->steady_gpu_percent = steady.mean[SIGNAL_GPU_USE];
        diagnosis->steady_cpu_percent = 100 * steady.mean[SIGNAL_CORES] / patient->cores_allowed;
        /* Processes that follow one another are as busy as one that lasts, but samples miss their ends. */
        bool is_a_chain = steady.mean[SIGNAL_CORES] < 1.3 && steady.mean[SIGNAL_RUNNABLE] >= 0.8;
        diagnosis->steady_busiest_thread =
            fmax(steady.mean[SIGNAL_BUSIEST_THREAD], is_a_chain ? 100 * steady.mean[SIGNAL_CORES] : NAN);
    }
    timeline_free(&patient->timeline);
}

static bool is_same_problem(const struct finding *a, const struct finding *b)
{
    return text_equal(a->id, b->id) &&
           text_equal(json_text_at(a->evidence, "phase", ""), json_text_at(b->evidence, "phase", ""));
}

/* The same problem on several GPUs or hosts is one finding, told by its worst case. */
static void keep(struct findings *findings, struct finding *finding)
{
    ARRAY_EACH (known, *findings) {
        if (!is_same_problem(known, finding))
            continue;
        json_t *hosts = known->hosts, *host = json_array_get(finding->hosts, 0);
        if (!json_equal(json_array_get(hosts, json_array_size(hosts) - 1), host))
            json_array_append(hosts, host);
        double cases = json_int_at(known->evidence, "cases", 1) + 1;
        bool is_worse = finding->worth > known->worth;
        json_decref(finding->hosts);
        json_decref(is_worse ? known->evidence : finding->evidence);
        if (is_worse)
            *known = *finding;
        known->hosts = hosts;
        finding_note(known, "cases", cases);
        return;
    }
    *ARRAY_PUSH(*findings) = *finding;
}

void diagnosis_add_node(struct diagnosis *diagnosis, const struct node *node, const struct job_figures *job)
{
    struct patient patient = admit(node, job);
    const char *why = why_unjudged(node);
    find_oom_kills(&patient);
    find_gpu_errors(&patient);
    find_suspect_sensors(&patient);
    if (!why)
        judge(diagnosis, &patient);
    if (diagnosis->why_unjudged)
        diagnosis->why_unjudged = why;
    ARRAY_EACH (finding, patient.findings)
        keep(&diagnosis->findings, finding);
    free(patient.findings.items);
}

static int most_valuable_first(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    if (left->severity != right->severity)
        return left->severity > right->severity ? -1 : 1;
    if (left->worth != right->worth)
        return left->worth > right->worth ? -1 : 1;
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
                    cause->worth = fmax(cause->worth, symptom->worth + 1e-6);
                    cause->severity = symptom->severity > cause->severity ? symptom->severity : cause->severity;
                }
    if (findings->count)
        qsort(findings->items, findings->count, sizeof(*findings->items), most_valuable_first);
}

/* What the meters showed in the finding's span bounds what a shorter run would save. Without meters, the model does. */
static void put_gains(json_t *object, const struct finding *finding, const struct run *run, const json_t *summary)
{
    struct figure joules = summary_figure(summary, "/energy/metered/joules");
    const char *kind = figure_known(joules) ? "metered" : "job";
    double share = finding->most_gain / json_number_at(summary, "run/wall_seconds"), in_span = 0, overall = 0;
    ARRAY_EACH (node, run->nodes) {
        in_span += meters_watts(node, finding->from, finding->to);
        overall += meters_watts(node, 0, node->seconds);
    }
    joules = summary_figure(summary, "/energy/%s/joules", kind);
    double energy_share = fmin(overall > 0 ? share * in_span / overall : share, 1);
    bool is_trusted = joules.quality != QUALITY_SUSPECT && !isnan(share);
    json_put_number(object, "max_gain_seconds", finding->most_gain);
    json_put_number(object, "max_gain_joules", is_trusted ? energy_share * joules.value : NAN);
    json_put_number(object, "max_gain_cost",
                    is_trusted ? fmax(share, energy_share) * summary_figure(summary, "/energy/%s/cost", kind).value
                               : NAN);
}

void diagnosis_finish(struct diagnosis *diagnosis, const struct run *run, json_t *summary)
{
    static const char *const severities[] = {"info", "warning", "critical"};
    struct section root = section_root(summary);
    put_in_order(&diagnosis->findings);
    json_put(summary, "phases", diagnosis->phases ? diagnosis->phases : json_array());
    json_put(summary, "verdict", diagnosis_verdict(diagnosis));
    utilization_put(root, run, diagnosis_bottleneck(diagnosis));
    if (diagnosis->why_unjudged && text_equal(diagnosis_bottleneck(diagnosis), "None"))
        section_qualify(section_child(root, "resource_utilization"), "primary_bottleneck", QUALITY_PARTIAL,
                        diagnosis->why_unjudged);
    ARRAY_EACH (finding, diagnosis->findings) {
        json_t *object = section_append(root, "findings").object;
        json_put_text(object, "id", finding->id);
        json_put_text(object, "severity", severities[finding->severity]);
        const char *region = json_text_at(finding->evidence, "region", NULL);
        json_put(object, "summary",
                 region ? json_textf("%s That is the region \"%s\".", finding->summary, region)
                        : json_text(finding->summary));
        json_put(object, "evidence", finding->evidence);
        json_put_text(object, "advice", finding->advice);
        json_put_number(object, "start_seconds", finding->from);
        json_put_number(object, "end_seconds", finding->to);
        json_put(object, "hosts", finding->hosts);
        put_gains(object, finding, run, summary);
    }
    free(diagnosis->findings.items);
}
