#include "analysis/diagnosis.h"

#include "analysis/allotment.h"
#include "analysis/gpu/device.h"
#include "analysis/last_seen.h"
#include "analysis/quality.h"
#include "analysis/rules/finding_code.h"
#include "analysis/rules/run_evidence.h"
#include "base/text.h"
#include "model/names.h"

#include <math.h>
#include <string.h>

#define MIN_JUDGED_SAMPLES 5
#define MIN_COVERED_SHARE 0.5
#define MIN_LOCAL_CORES 0.5

void diagnosis_start(struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){.why_unjudged = "there is no recording",
                                    .steady_gpu_percent = NAN,
                                    .steady_cpu_percent = NAN,
                                    .steady_busiest_thread = NAN};
    run_stall_start(&diagnosis->stall);
}

static struct node_evidence evidence_of(const struct node *node, const struct summary_job *job)
{
    struct allotment allotment = allotment_of_node(node);
    const char *scheduler = RECORD_ONLY(&node->records, run)->scheduler.name;
    struct node_evidence seen = {
        .node = node,
        .job = job,
        .cores_allowed = job->cpu_cores_allowed.value,
        .affinity_cores = allotment.affinity_cores,
        .quota_cores = allotment.quota_cores,
        .machine_cores = RECORD_ONLY(&node->records, host)->cpu_count,
        .peak_cgroup_memory_bytes = allotment.peak_cgroup_memory_bytes,
        .ranks = node->records.of.start.count,
        .is_launched = launch_of(node)->exists && launch_of(node)->launcher != LAUNCHER_MANUAL,
        .under_slurm = text_equal(scheduler, SCHEDULER_SLURM),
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
        return node->round ? "a round under 2 s is too short to judge" : "a run under 2 s is too short to judge";
    if (node->samples < MIN_JUDGED_SAMPLES || covered == 0)
        return "it has too few samples to judge";
    /* A gap in a log is mostly the time between two sessions. In a recording it hides part of the job. */
    if (covered < MIN_COVERED_SHARE * node->seconds && (!node->source || covered < SHORTEST_JUDGED_SECONDS))
        return "its samples leave too many gaps to judge";
    return NULL;
}

static void note_phases(struct diagnosis *diagnosis, const struct timeline *timeline)
{
    struct summary_phase *phase = NULL;
    ARRAY_EACH (slice, timeline->slices) {
        if (!phase || slice->phase != phase->kind) {
            phase = summary_phase_init(ARRAY_PUSH(diagnosis->phases));
            phase->kind = slice->phase;
            phase->start_seconds = slice->from;
        }
        phase->end_seconds = slice->to;
    }
}

static void note_steady_work(struct diagnosis *diagnosis, const struct node_evidence *seen)
{
    struct stretch steady = timeline_where(&seen->timeline, slice_is_steady, NULL);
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
}

static bool is_same_problem(const struct finding *a, const struct finding *b)
{
    return a->rule == b->rule && a->evidence.phase == b->evidence.phase;
}

static bool is_worse(const struct finding *a, const struct finding *b)
{
    if (a->severity != b->severity)
        return a->severity > b->severity;
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->evidence.peak_memory_bytes > b->evidence.peak_memory_bytes;
}

/* Gives the GPUs of two cases together, in order, or none if the first does not name its own. */
static struct integers gpus_of_both(const struct finding *a, const struct finding *b)
{
    struct integers all = finding_gpu_indexes(&a->evidence), more = finding_gpu_indexes(&b->evidence);
    for (size_t i = 0; all.count && i < more.count; i++) {
        size_t at = 0;
        while (at < all.count && all.items[at] < more.items[i])
            at++;
        if (at < all.count && all.items[at] == more.items[i])
            continue;
        ARRAY_RESERVE(all, all.count + 1);
        memmove(all.items + at + 1, all.items + at, (all.count++ - at) * sizeof(*all.items));
        all.items[at] = more.items[i];
    }
    free(more.items);
    return all;
}

/* The host of the worst case comes first, since the finding's words are about that one. */
static void add_host(struct name_list *hosts, const char *host, bool is_worst)
{
    if (text_equal(hosts->items[0], host))
        return;
    name_list_add(hosts, host);
    if (is_worst) {
        char *added = hosts->items[hosts->count - 1];
        memmove((void *)(hosts->items + 1), (void *)hosts->items, (hosts->count - 1) * sizeof(*hosts->items));
        hosts->items[0] = added;
    }
}

/* Makes `known` the worse of the two cases, with the hosts and GPUs of both, and frees the other. */
static void merge(struct finding *known, struct finding *finding)
{
    bool replaces = is_worse(finding, known);
    int cases = integer_or(known->evidence.cases, 1) + integer_or(finding->evidence.cases, 1);
    struct integers gpus = gpus_of_both(known, finding);
    struct name_list hosts = known->hosts;
    add_host(&hosts, finding->hosts.items[0], replaces);
    name_list_free(&finding->hosts);
    known->hosts = finding->hosts = (struct name_list){0};
    finding_free(replaces ? known : finding);
    if (replaces)
        *known = *finding;
    known->hosts = hosts;
    known->evidence.cases = cases;
    if (gpus.count) {
        free(known->evidence.gpu_indexes.items);
        known->evidence.gpu_indexes = gpus;
    }
}

/* The same problem on several GPUs or hosts is one finding, told by its worst case. This takes over `finding`. */
static void keep(struct findings *findings, struct finding *finding)
{
    ARRAY_EACH (known, *findings) {
        if (is_same_problem(known, finding)) {
            merge(known, finding);
            return;
        }
    }
    *ARRAY_PUSH(*findings) = *finding;
}

static void run_node_rules(struct node_evidence *seen, enum rule_range range)
{
    RULE_EACH (rule) {
        seen->rule = rule;
        if (rule->holds_for < range)
            continue;
        if (rule->check_node)
            rule->check_node(seen);
        if (rule->check_gpu)
            GPU_EACH (gpu, seen->node)
                rule->check_gpu(seen, gpu);
    }
}

void diagnosis_of_node(struct diagnosis *diagnosis, const struct node *node, const struct summary_job *job,
                       const struct critical_path *path)
{
    struct node_evidence seen = evidence_of(node, job);
    diagnosis->why_unjudged = why_unjudged(node);
    run_stall_of_node(&diagnosis->stall, node);
    seen.path = *path;
    code_places_of_path(&seen.places, &seen.path, NULL, NULL);
    if (diagnosis->why_unjudged) {
        run_node_rules(&seen, node->seconds >= SHORTEST_JUDGED_SECONDS ? LONG_ENOUGH_RUN : ANY_RUN);
    } else {
        timeline_make(&seen.timeline, node);
        run_node_rules(&seen, WELL_SAMPLED_RUN);
        note_phases(diagnosis, &seen.timeline);
        note_steady_work(diagnosis, &seen);
        timeline_free(&seen.timeline);
    }
    struct last_seen last = last_seen_of_node(&seen);
    if (last.exists)
        *ARRAY_PUSH(diagnosis->last_seen) = last;
    ARRAY_EACH (finding, seen.findings) {
        finding_note_profile_gaps(finding, &seen);
        finding_round_evidence(finding);
        keep(&diagnosis->findings, finding);
    }
    free(seen.findings.items);
    code_places_free(&seen.places);
}

void diagnosis_of_run(struct diagnosis *diagnosis, const struct balance *balance, const struct run *run,
                      const struct summary *summary)
{
    if (!run->nodes.count || run->nodes.items[0].source)
        return;
    struct run_evidence seen = {
        .run = run,
        .summary = summary,
        .balance = balance,
        .stall = &diagnosis->stall,
        .nodes = balance->loads->nodes.items,
        .node_count = balance->loads->nodes.count,
        .wall_seconds = balance->wall_seconds,
        .under_slurm = text_equal(summary->run.scheduler.name, SCHEDULER_SLURM),
        .is_explained = xcalloc(balance->loads->nodes.count, sizeof(bool)),
        .findings = &diagnosis->findings,
    };
    RULE_EACH (rule) {
        seen.rule = rule;
        if (rule->check_run && (!diagnosis->why_unjudged || rule->holds_for == ANY_RUN))
            rule->check_run(&seen);
    }
    ARRAY_EACH (finding, diagnosis->findings)
        finding_round_evidence(finding);
    free(seen.is_explained);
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
    run_stall_join(&diagnosis->stall, &more->stall);
    ARRAY_EACH (last, more->last_seen)
        *ARRAY_PUSH(diagnosis->last_seen) = *last;
    more->last_seen.count = 0;
    if (diagnosis->why_unjudged)
        diagnosis->why_unjudged = more->why_unjudged;
    if (!diagnosis->phases.count || (more->has_phases_of_work && !diagnosis->has_phases_of_work)) {
        diagnosis->phases.count = 0;
        ARRAY_EACH (phase, more->phases)
            *ARRAY_PUSH(diagnosis->phases) = *phase;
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
    ARRAY_EACH (finding, diagnosis->findings)
        finding_free(finding);
    free(diagnosis->findings.items);
    free(diagnosis->phases.items);
    run_stall_free(&diagnosis->stall);
    ARRAY_EACH (last, diagnosis->last_seen)
        last_seen_free(last);
    free(diagnosis->last_seen.items);
}
