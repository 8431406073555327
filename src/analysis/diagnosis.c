#include "analysis/diagnosis.h"

#include "analysis/allotment.h"
#include "analysis/quality.h"
#include "analysis/rules/memory.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>

#define MIN_JUDGED_SAMPLES 5
#define MIN_COVERED_SHARE 0.5
#define MIN_LOCAL_CORES 0.5

void diagnosis_start(struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){.why_unjudged = "there is no recording",
                                    .steady_gpu_percent = NAN,
                                    .steady_cpu_percent = NAN,
                                    .steady_busiest_thread = NAN};
}

static struct node_evidence admit(const struct node *node, const struct summary_job *job)
{
    struct allotment allotment = allotment_of_node(node);
    const char *scheduler = json_text_at(records_get(node->records, RECORD_RUN, ""), "scheduler/name", NULL);
    struct node_evidence seen = {
        .node = node,
        .job = job,
        .cores_allowed = job->cpu_cores_allowed.value,
        .affinity_cores = allotment.affinity_cores,
        .quota_cores = allotment.quota_cores,
        .machine_cores = json_number_at(records_get(node->records, RECORD_HOST, ""), "cpu_count"),
        .peak_cgroup_memory_bytes = allotment.peak_cgroup_memory_bytes,
        .ranks = json_object_size(records_of(node->records, RECORD_START)),
        .is_launched = old_launch_of(node) && !text_equal(json_text_at(old_launch_of(node), "launcher", ""), "manual"),
        .under_slurm = text_equal(scheduler, "slurm"),
    };
    seen.chose_its_cores = scheduler || seen.cores_allowed < seen.machine_cores;
    return seen;
}

static const char *why_unjudged(const struct node *node)
{
    double covered = covered_seconds(node);
    if (quality_of_local(node, figure_measured(0)).quality != QUALITY_MEASURED &&
        !(node_total(node, METRIC_JOB_CPU) >= MIN_LOCAL_CORES * node->seconds))
        return "its work ran elsewhere";
    if (node->kind == JOB_MACHINE && covered == 0)
        return "the whole machine was recorded, and no job";
    if (node->seconds < SHORTEST_JUDGED_SECONDS)
        return node->round ? "a round under 5 s is too short to judge" : "a run under 5 s is too short to judge";
    if (node->samples < MIN_JUDGED_SAMPLES || covered == 0)
        return "it has too few samples to judge";
    /* A gap in a log is mostly the time between two sessions. In a recording it hides part of the job. */
    if (covered < MIN_COVERED_SHARE * node->seconds && (!node->source || covered < SHORTEST_JUDGED_SECONDS))
        return "its samples leave too many gaps to judge";
    return NULL;
}

static json_t *phases_of(const struct timeline *timeline)
{
    json_t *phases = json_array(), *phase = NULL;
    ARRAY_EACH (slice, timeline->slices) {
        if (!phase || slice->phase != slice[-1].phase) {
            phase =
                json_pack("{ssso}", "kind", phase_kind_name(slice->phase), "start_seconds", json_figure(slice->from));
            json_array_append_new(phases, phase);
        }
        json_put_number(phase, "end_seconds", slice->to);
    }
    return phases;
}

static void judge(struct diagnosis *diagnosis, struct node_evidence *seen)
{
    timeline_make(&seen->timeline, seen->node);
    find_memory_problems(seen);
    find_cpu_problems(seen);
    find_slow_loaders(seen);
    find_io_problems(seen);
    find_unused_gpus(seen);
    find_starved_gpus(seen);
    find_idle_gpus(seen);
    find_slow_gpus(seen);
    find_gpu_memory_problems(seen);
    struct stretch steady = timeline_where(&seen->timeline, slice_is_steady, NULL);
    diagnosis->phases = phases_of(&seen->timeline);
    diagnosis->has_phases_of_work = steady.mean[SIGNAL_GPU_USE] > 0 || steady.mean[SIGNAL_CORES] >= MIN_LOCAL_CORES;
    diagnosis->steady_gpu_percent = steady.mean[SIGNAL_GPU_USE];
    diagnosis->steady_cpu_percent = 100 * steady.mean[SIGNAL_CORES] / seen->cores_allowed;
    /* Processes that follow one another are as busy as one that lasts, but samples miss their ends. */
    bool is_a_chain = steady.mean[SIGNAL_CORES] < 1.3 && steady.mean[SIGNAL_RUNNABLE] >= 0.8;
    diagnosis->steady_busiest_thread =
        fmax(steady.mean[SIGNAL_BUSIEST_THREAD], is_a_chain ? 100 * steady.mean[SIGNAL_CORES] : NAN);
    diagnosis->gpu_doubt = seen->timeline.has_unread_gpu                             ? GPU_IS_UNREAD
                           : steady.mean[SIGNAL_GPU_VIDEO_USE] >= BUSY_VIDEO_PERCENT ? GPU_CODES_VIDEO
                                                                                     : GPU_IS_CLEAR;
    diagnosis->judged_nodes = 1;
    diagnosis->working_gpus = seen->timeline.working_gpus.count;
    diagnosis->gpu_nodes = !isnan(diagnosis->steady_gpu_percent);
    diagnosis->cpu_nodes = !isnan(diagnosis->steady_cpu_percent);
    timeline_free(&seen->timeline);
}

static bool is_same_problem(const struct finding *a, const struct finding *b)
{
    return text_equal(a->id, b->id) &&
           text_equal(json_text_at(a->evidence, "phase", ""), json_text_at(b->evidence, "phase", ""));
}

static bool is_worse(const struct finding *a, const struct finding *b)
{
    if (a->severity != b->severity)
        return a->severity > b->severity;
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return json_number_at(a->evidence, "peak_memory_bytes") > json_number_at(b->evidence, "peak_memory_bytes");
}

/* The GPUs of two cases together, in order, or NULL if they name none. */
static json_t *gpus_of_both(const struct finding *a, const struct finding *b)
{
    json_t *all = old_finding_gpu_indexes(a->evidence), *more = old_finding_gpu_indexes(b->evidence), *gpu;
    size_t index;
    json_array_foreach (more, index, gpu) {
        size_t at = 0;
        while (at < json_array_size(all) && json_number_value(json_array_get(all, at)) < json_number_value(gpu))
            at++;
        if (!json_equal(json_array_get(all, at), gpu))
            json_array_insert(all, at, gpu);
    }
    json_decref(more);
    return all;
}

/* The same problem on several GPUs or hosts is one finding, told by its worst case. */
static void keep(struct findings *findings, struct finding *finding)
{
    ARRAY_EACH (known, *findings) {
        if (!is_same_problem(known, finding))
            continue;
        json_t *hosts = known->hosts, *host = json_array_get(finding->hosts, 0);
        bool replaces = is_worse(finding, known);
        /* The host that it tells of comes first. */
        if (!json_equal(json_array_get(hosts, 0), host))
            json_array_insert(hosts, replaces ? 0 : json_array_size(hosts), host);
        double cases = json_int_at(known->evidence, "cases", 1) + json_int_at(finding->evidence, "cases", 1);
        json_t *gpus = gpus_of_both(known, finding);
        json_decref(finding->hosts);
        json_decref(replaces ? known->evidence : finding->evidence);
        if (replaces)
            *known = *finding;
        known->hosts = hosts;
        finding_note(known, "cases", cases);
        if (gpus)
            json_put(known->evidence, "gpu_indexes", gpus);
        return;
    }
    *ARRAY_PUSH(*findings) = *finding;
}

void diagnosis_of_node(struct diagnosis *diagnosis, const struct node *node, const struct summary_job *job)
{
    struct node_evidence seen = admit(node, job);
    const char *why = why_unjudged(node);
    find_oom_kills(&seen);
    find_gpu_errors(&seen);
    find_suspect_sensors(&seen);
    if (!why)
        judge(diagnosis, &seen);
    else if (node->seconds >= SHORTEST_JUDGED_SECONDS)
        find_memory_throttling(&seen);
    diagnosis->why_unjudged = why;
    ARRAY_EACH (finding, seen.findings)
        keep(&diagnosis->findings, finding);
    free(seen.findings.items);
}

static double mean_of(double a, size_t a_count, double b, size_t b_count)
{
    return isnan(a) ? b : isnan(b) || !b_count ? a : a + (b - a) * (double)b_count / (double)(a_count + b_count);
}

void diagnosis_join(struct diagnosis *diagnosis, struct diagnosis *more)
{
    ARRAY_EACH (finding, more->findings)
        keep(&diagnosis->findings, finding);
    more->findings.count = 0;
    if (diagnosis->why_unjudged)
        diagnosis->why_unjudged = more->why_unjudged;
    if (!diagnosis->phases || (more->has_phases_of_work && !diagnosis->has_phases_of_work)) {
        json_decref(diagnosis->phases);
        diagnosis->phases = json_incref(more->phases);
        diagnosis->has_phases_of_work = more->has_phases_of_work;
    }
    diagnosis->steady_gpu_percent =
        mean_of(diagnosis->steady_gpu_percent, diagnosis->gpu_nodes, more->steady_gpu_percent, more->gpu_nodes);
    diagnosis->steady_cpu_percent =
        mean_of(diagnosis->steady_cpu_percent, diagnosis->cpu_nodes, more->steady_cpu_percent, more->cpu_nodes);
    diagnosis->steady_busiest_thread = fmax(diagnosis->steady_busiest_thread, more->steady_busiest_thread);
    diagnosis->gpu_doubt = more->gpu_doubt > diagnosis->gpu_doubt ? more->gpu_doubt : diagnosis->gpu_doubt;
    diagnosis->judged_nodes += more->judged_nodes;
    diagnosis->working_gpus += more->working_gpus;
    diagnosis->gpu_nodes += more->gpu_nodes;
    diagnosis->cpu_nodes += more->cpu_nodes;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    ARRAY_EACH (finding, diagnosis->findings) {
        json_decref(finding->evidence);
        json_decref(finding->hosts);
    }
    free(diagnosis->findings.items);
    json_decref(diagnosis->phases);
}
