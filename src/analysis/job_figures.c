#include "analysis/job_figures.h"

#include "analysis/allotment.h"
#include "analysis/oom_kills.h"
#include "analysis/quality.h"
#include "base/json.h"
#include "base/units.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>

/* An inferred peak that is this close to a measured one adds nothing. */
#define INFERRED_PEAK_MARGIN 1.05
#define MIN_BRIEF_BYTES (4 * MIB)
#define MIN_SAMPLED_SHARE 0.9
#define UNSEEN_SHARE 0.01

static const struct {
    const char *key;
    bool is_largest; /* Across nodes. The others are summed. */
} columns[JOB_FIGURE_COUNT] = {
    [JOB_CORES_ALLOWED] = {"cpu_cores_allowed"}, [JOB_BUSIEST_THREAD] = {"busiest_thread_percent", true},
    [JOB_CPU_WAIT] = {"cpu_wait_seconds"},       [JOB_THROTTLED_PERCENT] = {"cpu_throttled_percent", true},
    [JOB_SWITCHES] = {"context_switches"},       [JOB_PEAK_MEMORY] = {"peak_memory_bytes"},
    [JOB_MEAN_MEMORY] = {"mean_memory_bytes"},   [JOB_PEAK_MAPPED_FILES] = {"peak_mapped_file_bytes"},
    [JOB_MEMORY_LIMIT] = {"memory_limit_bytes"}, [JOB_OOM_KILLS] = {"oom_kills"},
    [JOB_PEAK_PROCESSES] = {"peak_processes"},   [JOB_PEAK_THREADS] = {"peak_threads"},
};

static struct figure sampled(const struct node *node, const struct rank *rank, double value)
{
    return quality_of_local(node, quality_of_reading(node, "job", rank ? rank->entity : NULL, value));
}

static const struct series *own(const struct node *node, const struct rank *rank, enum metric_id metric)
{
    return node_series(node, metric, rank->entity);
}

/* "WHAT, since WHY" if the job's sensor was not read. */
static struct figure lacking_samples(const struct node *node, struct figure figure, const char *what)
{
    const char *why = json_text_at(records_get(node->records, RECORD_SENSOR, "job"), "reason", NULL);
    return figure_label(figure, QUALITY_PARTIAL, "%s%s%s", what, why ? ", since " : "", why ? why : "");
}

/* Only its parent learns what a process used at the very end. */
static struct figure unless_vanished(const struct node *node, const struct rank *rank, struct figure figure)
{
    if (!json_true_at(rank->end, "vanished") || !(node->interval > UNSEEN_SHARE * node->seconds))
        return figure;
    return figure_label(figure, QUALITY_PARTIAL, "what the job used after its last sample is unknown");
}

static struct figure usage_total(const struct node *node, const struct rank *rank, enum usage_field field)
{
    const json_t *end = rank->end, *remainder = rank->remainder;
    double from_samples = series_total(own(node, rank, usage_metric(field)));
    if (!end)
        return sampled(node, rank, from_samples);
    bool is_total_io = field == USAGE_TOTAL_READ || field == USAGE_TOTAL_WRITTEN;
    if (is_total_io && !json_true_at(end, "has_total_io"))
        return figure_unavailable("the kernel does not count each process's I/O");

    double reaped = json_number_at(json_object_get(end, "reaped"), usage_key(field));
    double with_living = json_number_at(json_object_get(remainder, "total"), usage_key(field));
    struct figure total = figure_measured(fmax(reaped, remainder ? with_living : from_samples));
    if (!remainder)
        total = lacking_samples(node, total, "processes that the command left running may be missing");
    if (field >= USAGE_READ && json_true_at(remainder, "io_denied"))
        total = figure_label(total, QUALITY_PARTIAL, "a process does not show its I/O to this user");
    total = quality_of_sensor(node, "job", rank->entity, unless_vanished(node, rank, total));
    if (json_true_at(remainder, "ignores_children"))
        total = figure_label(total, QUALITY_PARTIAL,
                             "a process ignores SIGCHLD, so the kernel discards what any children of it used");
    return quality_of_local(node, total);
}

static bool had_unseen_children(const struct node *node, const struct rank *rank, double cpu_seconds)
{
    if (!isnan(series_peak(own(node, rank, METRIC_JOB_PROCESSES))))
        return false;
    double seen = NAN;
    size_t cursor = 0;
    for (const struct series *program; (program = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));)
        if (rank_owns(rank, program->entity))
            seen = fmax(seen, 0) + series_total(program);
    return cpu_seconds > seen + 0.02;
}

static double largest_process_of(const struct rank *rank)
{
    return fmax(json_number_at(rank->end, "largest_resident_bytes"),
                json_number_at(rank->remainder, "largest_resident_bytes"));
}

/* `brief` is what the recorder worked out about the time between samples. */
static struct figure judge_peak(const struct node *node, double verified, double inferred, double possible,
                                const json_t *brief)
{
    bool is_inferred = inferred > fmax(verified, 0) * INFERRED_PEAK_MARGIN;
    double sampled_peak = is_inferred ? inferred : verified, reached = json_number_at(brief, "reached_bytes");
    bool is_brief = reached > sampled_peak * INFERRED_PEAK_MARGIN && reached > sampled_peak + MIN_BRIEF_BYTES;
    struct figure peak = quality_of_sampled(node, figure_measured(is_brief ? reached : sampled_peak));
    if (is_brief)
        peak = figure_label(peak, QUALITY_ESTIMATED,
                            "the peak fell between two samples, and is worked out from the kernel's high-water marks");
    if (is_inferred)
        peak = figure_label(peak, QUALITY_ESTIMATED,
                            "at its peak, what the processes shared was inferred and not measured");
    if (possible > peak.value * INFERRED_PEAK_MARGIN)
        peak =
            figure_label(peak, QUALITY_PARTIAL, "forked processes may have copied shared pages unseen, up to %s in all",
                         format_bytes(possible).text);
    if (json_number_at(brief, "possible_bytes") > peak.value * INFERRED_PEAK_MARGIN)
        peak = figure_label(peak, QUALITY_PARTIAL,
                            "memory was taken and given back between two samples, so the peak may be up to %s",
                            format_bytes(json_number_at(brief, "possible_bytes")).text);
    return peak;
}

/* Labels a peak for which samples are lacking. The kernel's marks may have given more than one process's peak. `whole`
 * names what the figure is of, where it will be added to others. */
static struct figure unsampled_peak(const struct node *node, struct figure peak, double largest_process,
                                    const char *whole)
{
    char what[80] = "without a sample, this is the peak of the largest single process";
    if (peak.value > largest_process && !records_get(node->records, RECORD_SENSOR, "job"))
        return peak;
    if (peak.value > largest_process)
        return lacking_samples(node, peak, "samples of the job's memory are missing");
    if (whole)
        snprintf(what, sizeof(what), "a %s that no sample saw counts only with its largest process", whole);
    return lacking_samples(node, peak, what);
}

static struct figure peak_memory(const struct node *node, const struct rank *rank, double cpu_seconds)
{
    double verified = fmax(largest_process_of(rank), series_peak(own(node, rank, METRIC_JOB_VERIFIED_MEMORY)));
    /* With several ranks, the bound is the node's. */
    struct figure peak = judge_peak(node, verified, series_peak(own(node, rank, METRIC_JOB_MEMORY)),
                                    rank->entity ? NAN : json_number_at(rank->remainder, "possible_peak_bytes"),
                                    json_object_get(rank->remainder, "brief_peak"));
    peak = unless_vanished(node, rank, peak);
    if (had_unseen_children(node, rank, cpu_seconds) || records_get(node->records, RECORD_SENSOR, "job"))
        peak = unsampled_peak(node, peak, largest_process_of(rank), old_launch_of(node) ? "rank" : NULL);
    return quality_of_local(node, quality_of_sensor(node, "job", rank->entity, peak));
}

/* The ranks may peak at different times, and share pages. */
static struct figure peak_memory_of_all(const struct node *node, const struct ranks *ranks)
{
    double verified = series_peak(node_series(node, METRIC_NODE_JOB_VERIFIED_MEMORY, NULL)), possible = NAN;
    double inferred = series_peak(node_series(node, METRIC_NODE_JOB_MEMORY, NULL));
    double largest_process = NAN;
    const json_t *brief = NULL;
    ARRAY_EACH (rank, *ranks) {
        if (json_object_get(rank->remainder, "node_brief_peak"))
            brief = json_object_get(rank->remainder, "node_brief_peak");
        largest_process = fmax(largest_process, largest_process_of(rank));
        verified = fmax(fmax(verified, largest_process), series_peak(own(node, rank, METRIC_JOB_VERIFIED_MEMORY)));
        possible = fmax(possible, json_number_at(rank->remainder, "possible_peak_bytes"));
    }
    struct figure peak = judge_peak(node, verified, inferred, possible, brief);
    if (!(inferred > 0))
        peak = unsampled_peak(node, peak, largest_process, "node");
    return quality_of_local(node, quality_of_sensor(node, "job", NULL, peak));
}

static struct figure cpu_wait(const struct node *node, const struct rank *rank, double cpu_seconds)
{
    const struct series *series = own(node, rank, METRIC_JOB_CPU_WAIT);
    struct figure wait = sampled(node, rank, series && series->count > 1 ? series_total(series) : NAN);
    double seen = json_number_at(rank->remainder, "sampled_cpu_seconds");
    if (seen < MIN_SAMPLED_SHARE * cpu_seconds)
        wait = figure_label(wait, QUALITY_PARTIAL,
                            "samples saw %.0f%% of the CPU time; the rest was in threads that ended between them",
                            100 * seen / cpu_seconds);
    return wait;
}

static struct figure switches(const struct node *node, const struct rank *rank)
{
    const json_t *end = rank->end;
    double seen = series_total(own(node, rank, METRIC_JOB_SWITCHES));
    if (!end || node->kind == JOB_ATTACHED)
        return sampled(node, rank, seen);
    struct figure total = figure_measured(
        fmax(json_number_at(end, "voluntary_switches") + json_number_at(end, "involuntary_switches"), seen));
    if (json_number_at(rank->remainder, "left_running_count") > 0)
        total = figure_label(total, QUALITY_PARTIAL, "it may miss those of the processes that were left running");
    return quality_of_local(node, total);
}

static struct figure throttled_percent(const struct node *node, const struct rank *rank)
{
    double periods = series_total(own(node, rank, METRIC_CGROUP_PERIODS));
    double throttled =
        periods == 0 ? 0 : 100 * series_total(own(node, rank, METRIC_CGROUP_THROTTLED_PERIODS)) / periods;
    return rank->allocation && isnan(json_number_at(rank->allocation, "cpu_quota_cores"))
               ? figure_measured(0)
               : quality_of_reading(node, "allocation", NULL, throttled);
}

static void set_allotment(struct job_figures *figures, const struct node *node, const struct ranks *ranks)
{
    struct allotment allotment = allotment_of(node, ranks->items, ranks->count);
    figures->has_cgroup_memory_limit = !isnan(allotment.cgroup_memory_bytes);
    figures->peak_cgroup_memory_bytes = allotment.peak_cgroup_memory_bytes;
    const char *why =
        json_text_at(records_get(node->records, RECORD_SENSOR, "allocation"), "reason", "it was not recorded");
    figures->of[JOB_CORES_ALLOWED] = figure_or(allotment.cores, why);
    figures->of[JOB_MEMORY_LIMIT] = figure_or(fmin(allotment.cgroup_memory_bytes, allotment.machine_memory_bytes), why);
    figures->of[JOB_OOM_KILLS] = oom_kills_of_job(node, ranks, figures, allotment.oom_kills);
}

static struct figure mean_memory(const struct node *node, const struct rank *rank, const struct series *memory,
                                 struct figure peak)
{
    return sampled(node, rank, isnan(series_mean(memory)) ? NAN : fmin(series_mean(memory), peak.value));
}

void job_figures_of_rank(const struct node *whole_node, const struct rank *rank, struct job_figures *figures)
{
    const struct node view = node_view_of_rank(whole_node, rank), *node = &view;
    struct figure *of = figures->of;
    figures->has_cgroup_memory_limit = false;
    figures->peak_cgroup_memory_bytes = 0;
    for (int i = 0; i < JOB_FIGURE_COUNT; i++)
        of[i] = node->kind == JOB_MACHINE ? figure_unavailable("the whole machine was recorded, and no job")
                                          : (struct figure){NAN, QUALITY_UNAVAILABLE, .empty = true};
    if (node->kind == JOB_MACHINE)
        return;
    for (int field = 0; field < USAGE_COUNT; field++)
        of[field] = usage_total(node, rank, (enum usage_field)field);
    of[JOB_BUSIEST_THREAD] = sampled(node, rank, series_mean(own(node, rank, METRIC_JOB_BUSIEST_THREAD)));
    of[JOB_CPU_WAIT] = cpu_wait(node, rank, of[JOB_CPU_SECONDS].value);
    if (of[JOB_CPU_WAIT].quality == QUALITY_PARTIAL)
        of[JOB_BUSIEST_THREAD] =
            figure_label(of[JOB_BUSIEST_THREAD], QUALITY_PARTIAL, "%s", figure_reason(of[JOB_CPU_WAIT]));
    of[JOB_THROTTLED_PERCENT] = throttled_percent(node, rank);
    of[JOB_SWITCHES] = switches(node, rank);
    of[JOB_PEAK_MEMORY] = peak_memory(node, rank, of[JOB_CPU_SECONDS].value);
    of[JOB_MEAN_MEMORY] = mean_memory(node, rank, own(node, rank, METRIC_JOB_MEMORY), of[JOB_PEAK_MEMORY]);
    of[JOB_PEAK_MAPPED_FILES] = sampled(node, rank, series_peak(own(node, rank, METRIC_JOB_MAPPED_FILES)));
    of[JOB_PEAK_PROCESSES] = sampled(node, rank, series_peak(own(node, rank, METRIC_JOB_PROCESSES)));
    of[JOB_PEAK_THREADS] = sampled(node, rank, series_peak(own(node, rank, METRIC_JOB_THREADS)));
}

void job_figures_settle_node(struct job_figures *sum, const struct node *node, const struct ranks *ranks)
{
    struct figure *of = sum->of;
    if (node->kind == JOB_MACHINE)
        return;
    if (ranks->count > 1) {
        double mapped = NAN;
        ARRAY_EACH (rank, *ranks)
            mapped = fmax(mapped, series_peak(own(node, rank, METRIC_JOB_MAPPED_FILES)));
        of[JOB_PEAK_MAPPED_FILES] = sampled(node, NULL, mapped);
        of[JOB_PEAK_MEMORY] = peak_memory_of_all(node, ranks);
        of[JOB_MEAN_MEMORY] =
            mean_memory(node, NULL, node_series(node, METRIC_NODE_JOB_MEMORY, NULL), of[JOB_PEAK_MEMORY]);
    }
    /* Some of its ranks may never have come. */
    for (int i = 0; i < JOB_FIGURE_COUNT && old_launch_of(node); i++)
        of[i] = quality_of_total(node, of[i]);
    set_allotment(sum, node, ranks);
}

void job_figures_start_sum(struct job_figures *sum)
{
    for (int i = 0; i < JOB_FIGURE_COUNT; i++)
        sum->of[i] = figure_none("there is no recording");
    sum->has_cgroup_memory_limit = false;
    sum->peak_cgroup_memory_bytes = 0;
}

void job_figures_add(struct job_figures *sum, const struct job_figures *more)
{
    for (int i = 0; i < JOB_FIGURE_COUNT; i++)
        sum->of[i] = (columns[i].is_largest ? figure_larger : figure_add)(sum->of[i], more->of[i]);
    sum->has_cgroup_memory_limit |= more->has_cgroup_memory_limit;
}

void job_figures_put(struct section section, const struct job_figures *figures, double wall_seconds)
{
    const struct figure *of = figures->of;
    for (int i = 0; i < JOB_FIGURE_COUNT; i++)
        section_put(section, i < USAGE_COUNT ? usage_key((enum usage_field)i) : columns[i].key, of[i]);
    /* In a job of a millisecond, the start of its process weighs enough to exceed the cores. */
    double cores = of[JOB_CPU_SECONDS].value / wall_seconds, allowed = of[JOB_CORES_ALLOWED].value;
    if (wall_seconds < 0.1 && cores > allowed)
        cores = allowed;
    section_put(section, "mean_cores", figure_derive(of[JOB_CPU_SECONDS], cores));
    section_put(section, "cpu_percent", figure_derive(of[JOB_CPU_SECONDS], 100 * cores / allowed));
    section_put(section, "peak_memory_percent",
                figure_derive(of[JOB_PEAK_MEMORY], 100 * of[JOB_PEAK_MEMORY].value / of[JOB_MEMORY_LIMIT].value));
    if (figures->peak_cgroup_memory_bytes > 0)
        json_put_number(section.object, "peak_cgroup_memory_bytes", figures->peak_cgroup_memory_bytes);
    const char *source = figures->has_cgroup_memory_limit ? "cgroup" : "machine";
    json_put_text(section.object, "memory_limit_source", figure_known(of[JOB_MEMORY_LIMIT]) ? source : NULL);
}
