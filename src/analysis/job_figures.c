#include "analysis/job_figures.h"

#include "analysis/trust.h"
#include "base/json.h"
#include "base/units.h"
#include "model/records.h"

#include <math.h>

/* An inferred peak that is this close to a measured one adds nothing. */
#define INFERRED_PEAK_MARGIN 1.05
#define LEAST_SAMPLED_SHARE 0.9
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

static struct figure sampled(const struct node *node, double value)
{
    return trust_local(node, trust_reading(node, "job", NULL, value));
}

/* "WHAT, since WHY" if the job's sensor was not read. */
static struct figure lacking_samples(const struct node *node, struct figure figure, const char *what)
{
    const char *why = json_text_at(records_get(node->records, RECORD_SENSOR, "job"), "reason", NULL);
    return figure_label(figure, QUALITY_PARTIAL, "%s%s%s", what, why ? ", since " : "", why ? why : "");
}

static struct figure usage_total(const struct node *node, enum usage_field field)
{
    const json_t *end = records_first(node->records, RECORD_END),
                 *remainder = records_first(node->records, RECORD_REMAINDER);
    double from_samples = node_total(node, usage_metric(field));
    if (!end)
        return sampled(node, from_samples);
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
    /* Only its parent learns what a process used at the very end. */
    if (json_true_at(end, "vanished") && node->interval > UNSEEN_SHARE * node->seconds)
        total = figure_label(total, QUALITY_PARTIAL, "what the job used after its last sample is unknown");
    total = trust_sensor(node, "job", NULL, total);
    if (json_true_at(remainder, "ignores_children"))
        total = figure_label(total, QUALITY_PARTIAL,
                             "a process ignores SIGCHLD, so the kernel discards what any children of it used");
    return trust_local(node, total);
}

static bool had_unseen_children(const struct node *node, double cpu_seconds)
{
    return isnan(series_peak(node_series(node, METRIC_JOB_PROCESSES, NULL))) &&
           cpu_seconds > node_total(node, METRIC_PROGRAM_CPU) + 0.02;
}

static struct figure peak_memory(const struct node *node, double cpu_seconds)
{
    const json_t *end = records_first(node->records, RECORD_END);
    double largest_process =
        fmax(json_number_at(end, "largest_resident_bytes"),
             json_number_at(records_first(node->records, RECORD_REMAINDER), "largest_resident_bytes"));
    double verified = fmax(largest_process, series_peak(node_series(node, METRIC_JOB_VERIFIED_MEMORY, NULL)));
    double inferred = series_peak(node_series(node, METRIC_JOB_MEMORY, NULL));
    bool is_inferred = inferred > fmax(verified, 0) * INFERRED_PEAK_MARGIN;
    struct figure peak = trust_sampled(node, figure_measured(is_inferred ? inferred : verified));
    if (is_inferred)
        peak = figure_label(peak, QUALITY_ESTIMATED,
                            "at its peak, what the processes shared was inferred and not measured");
    double possible = json_number_at(records_first(node->records, RECORD_REMAINDER), "possible_peak_bytes");
    if (possible > peak.value * INFERRED_PEAK_MARGIN)
        peak =
            figure_label(peak, QUALITY_PARTIAL, "forked processes may have copied shared pages unseen, up to %s in all",
                         format_bytes(possible).text);
    if (had_unseen_children(node, cpu_seconds) || records_get(node->records, RECORD_SENSOR, "job"))
        peak = lacking_samples(node, peak, "without a sample, this is the peak of the largest single process");
    return trust_local(node, peak);
}

static struct figure cpu_wait(const struct node *node, double cpu_seconds)
{
    const struct series *series = node_series(node, METRIC_JOB_CPU_WAIT, NULL);
    struct figure wait = sampled(node, series && series->count > 1 ? series_total(series) : NAN);
    double seen = json_number_at(records_first(node->records, RECORD_REMAINDER), "sampled_cpu_seconds");
    if (seen < LEAST_SAMPLED_SHARE * cpu_seconds)
        wait = figure_label(wait, QUALITY_PARTIAL,
                            "samples saw %.0f%% of the CPU time; the rest was in threads that ended between them",
                            100 * seen / cpu_seconds);
    return wait;
}

static struct figure switches(const struct node *node)
{
    const json_t *end = records_first(node->records, RECORD_END);
    double seen = node_total(node, METRIC_JOB_SWITCHES);
    if (!end || node->kind == JOB_ATTACHED)
        return sampled(node, seen);
    struct figure total = figure_measured(
        fmax(json_number_at(end, "voluntary_switches") + json_number_at(end, "involuntary_switches"), seen));
    if (json_number_at(records_first(node->records, RECORD_REMAINDER), "left_running_count") > 0)
        total = figure_label(total, QUALITY_PARTIAL, "it may miss those of the processes that were left running");
    return trust_local(node, total);
}

static void add_allocation(const struct node *node, struct job_figures *figures)
{
    const json_t *allocation = records_first(node->records, RECORD_ALLOCATION);
    double limit = json_number_at(allocation, "cgroup_memory_limit_bytes");
    double quota = json_number_at(allocation, "cpu_quota_cores");
    /* A job can widen the affinity that it was given. */
    double cores = fmax(json_number_at(allocation, "affinity_cores"),
                        series_peak(node_series(node, METRIC_JOB_USABLE_CORES, NULL)));
    figures->has_cgroup_memory_limit = !isnan(limit);
    const char *why =
        json_text_at(records_get(node->records, RECORD_SENSOR, "allocation"), "reason", "it was not recorded");
    figures->of[JOB_CORES_ALLOWED] = figure_or(allocation ? fmin(cores, quota) : NAN, why);
    figures->of[JOB_MEMORY_LIMIT] = figure_or(fmin(limit, json_number_at(allocation, "machine_memory_bytes")), why);

    double periods = node_total(node, METRIC_CGROUP_PERIODS);
    double throttled = periods == 0 ? 0 : 100 * node_total(node, METRIC_CGROUP_THROTTLED_PERIODS) / periods;
    figures->of[JOB_THROTTLED_PERCENT] =
        allocation && isnan(quota) ? figure_measured(0) : trust_reading(node, "allocation", NULL, throttled);

    /* With no kill on the whole machine, there was none in the job. */
    double kills = node_total(node, METRIC_CGROUP_OOM_KILLS);
    if (isnan(kills) && node_total(node, METRIC_OOM_KILLS) == 0)
        kills = 0;
    figures->of[JOB_OOM_KILLS] = trust_reading(node, "allocation", NULL, kills);
    if (!(kills > 0) && node_total(node, METRIC_OOM_KILLS) > 0 &&
        json_int_at(records_first(node->records, RECORD_END), "exit_code", 0) == KILLED_STATUS)
        figures->of[JOB_OOM_KILLS] =
            figure_label(figure_measured(1), QUALITY_ESTIMATED,
                         "the job was killed, and the machine had an OOM kill outside its cgroup");
}

void job_figures_of_node(const struct node *node, struct job_figures *figures)
{
    struct figure *of = figures->of;
    if (node->kind == JOB_MACHINE) {
        figures->has_cgroup_memory_limit = false;
        for (int i = 0; i < JOB_FIGURE_COUNT; i++)
            of[i] = figure_unavailable("the whole machine was recorded, and no job");
        return;
    }
    for (int field = 0; field < USAGE_COUNT; field++)
        of[field] = usage_total(node, (enum usage_field)field);
    of[JOB_BUSIEST_THREAD] = sampled(node, series_mean(node_series(node, METRIC_JOB_BUSIEST_THREAD, NULL)));
    of[JOB_CPU_WAIT] = cpu_wait(node, of[JOB_CPU_SECONDS].value);
    if (of[JOB_CPU_WAIT].quality == QUALITY_PARTIAL)
        of[JOB_BUSIEST_THREAD] = figure_label(of[JOB_BUSIEST_THREAD], QUALITY_PARTIAL, "%s", of[JOB_CPU_WAIT].reason);
    of[JOB_SWITCHES] = switches(node);
    of[JOB_PEAK_MEMORY] = peak_memory(node, of[JOB_CPU_SECONDS].value);
    double mean_memory = series_mean(node_series(node, METRIC_JOB_MEMORY, NULL));
    of[JOB_MEAN_MEMORY] = sampled(node, isnan(mean_memory) ? NAN : fmin(mean_memory, of[JOB_PEAK_MEMORY].value));
    of[JOB_PEAK_MAPPED_FILES] = sampled(node, series_peak(node_series(node, METRIC_JOB_MAPPED_FILES, NULL)));
    of[JOB_PEAK_PROCESSES] = sampled(node, series_peak(node_series(node, METRIC_JOB_PROCESSES, NULL)));
    of[JOB_PEAK_THREADS] = sampled(node, series_peak(node_series(node, METRIC_JOB_THREADS, NULL)));
    add_allocation(node, figures);
}

void job_figures_start_sum(struct job_figures *sum)
{
    for (int i = 0; i < JOB_FIGURE_COUNT; i++)
        sum->of[i] = figure_none("there is no recording");
    sum->has_cgroup_memory_limit = false;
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
    const char *source = figures->has_cgroup_memory_limit ? "cgroup" : "machine";
    json_put_text(section.object, "memory_limit_source", figure_known(of[JOB_MEMORY_LIMIT]) ? source : NULL);
}
