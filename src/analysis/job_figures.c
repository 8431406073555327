#include "analysis/job_figures.h"

#include "analysis/allotment.h"
#include "analysis/join.h"
#include "analysis/lost_cpu.h"
#include "analysis/oom_kills.h"
#include "analysis/quality.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

/* An inferred peak that is this close to a measured one adds nothing. */
#define INFERRED_PEAK_MARGIN 1.05
#define MIN_BRIEF_BYTES (4 * MIB)
/* A process takes less than MIN_BRIEF_BYTES in this time. */
#define PROMPT_SAMPLE_SECONDS 0.001
#define MIN_SAMPLED_SHARE 0.9
#define UNSEEN_SHARE 0.01

static struct figure sampled(const struct node *node, const struct rank *rank, double value)
{
    return quality_of_local(node, quality_of_reading(node, "job", rank ? rank->entity : NULL, value));
}

static const struct series *own(const struct node *node, const struct rank *rank, enum metric_id metric)
{
    return node_series(node, metric, rank->entity);
}

/* Labels the figure partial for `what`, and adds why if the job's sensor was not read. */
static struct figure lacking_samples(const struct node *node, struct figure figure, const char *what)
{
    const char *why = RECORD_GET(&node->records, sensor, "job")->reason;
    return figure_label(figure, QUALITY_PARTIAL, "%s%s%s", what, why ? ", since " : "", why ? why : "");
}

/* Only its parent learns what a process used at the very end. */
static struct figure unless_vanished(const struct node *node, const struct rank *rank, struct figure figure)
{
    if (!rank->end->vanished || !(node->interval > UNSEEN_SHARE * node->seconds))
        return figure;
    return figure_label(figure, QUALITY_PARTIAL, "what the job used after its last sample is unknown");
}

static struct figure usage_total(const struct node *node, const struct rank *rank, enum usage_field field)
{
    const struct end_record *end = rank->end;
    const struct remainder_record *remainder = rank->remainder;
    double from_samples = series_total(own(node, rank, usage_metric(field)));
    if (!end->exists)
        return sampled(node, rank, from_samples);
    bool is_total_io = field == USAGE_TOTAL_READ || field == USAGE_TOTAL_WRITTEN;
    if (is_total_io && !end->has_total_io)
        return figure_unavailable("the kernel does not count each process's I/O");

    struct figure total =
        figure_measured(fmax(end->reaped.of[field], remainder->exists ? remainder->total.of[field] : from_samples));
    if (!remainder->exists)
        total = lacking_samples(node, total, "processes that the command left running may be missing");
    if (field >= USAGE_READ && remainder->io_denied)
        total = figure_label(total, QUALITY_PARTIAL, "a process does not show its I/O to this user");
    total = quality_of_sensor(node, "job", rank->entity, unless_vanished(node, rank, total));
    if (remainder->ignores_children)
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
    return fmax(rank->end->largest_resident_bytes, rank->remainder->largest_resident_bytes);
}

/* These are sizes in bytes. `brief` is what the recorder worked out about the time between samples. */
struct peak_evidence {
    double verified, inferred, possible;
    const struct brief_peak *brief;
};

/* Gives how far the peak lies above `start`, by margins that are shares of that distance. `what` names the figure. */
static struct figure judge_peak(const struct node *node, struct peak_evidence seen, double start, const char *what)
{
    double verified = seen.verified - start, inferred = seen.inferred - start,
           reached = seen.brief->reached_bytes - start;
    double possible = seen.possible - start, possible_briefly = seen.brief->possible_bytes - start;
    double least = start ? MIN_BRIEF_BYTES : 0;
    bool is_inferred = inferred > fmax(fmax(verified, 0) * INFERRED_PEAK_MARGIN, verified + least);
    double sampled_peak = is_inferred ? inferred : verified < 0 ? 0 : verified;
    bool is_brief = reached > sampled_peak * INFERRED_PEAK_MARGIN && reached > sampled_peak + MIN_BRIEF_BYTES;
    struct figure peak = quality_of_sampled(node, figure_measured(is_brief ? reached : sampled_peak));
    if (is_brief)
        peak = figure_label(peak, QUALITY_ESTIMATED,
                            "the peak fell between two samples, and is worked out from the kernel's high-water marks");
    if (is_inferred)
        peak = figure_label(peak, QUALITY_ESTIMATED,
                            "at its peak, what the processes shared was inferred and not measured");
    if (possible > fmax(peak.value * INFERRED_PEAK_MARGIN, peak.value + least))
        peak =
            figure_label(peak, QUALITY_PARTIAL, "forked processes may have copied shared pages unseen, up to %s in all",
                         format_bytes(possible).text);
    if (possible_briefly > peak.value * INFERRED_PEAK_MARGIN)
        peak = figure_label(peak, QUALITY_PARTIAL,
                            "memory was taken and given back between two samples, so the %s may be up to %s", what,
                            format_bytes(possible_briefly).text);
    return peak;
}

/* Labels a peak for which samples are lacking. The kernel's marks may have given more than one process's peak. `whole`
 * names what the figure is of, where it will be added to others. */
static struct figure unsampled_peak(const struct node *node, struct figure peak, double largest_process,
                                    const char *whole)
{
    char what[80] = "without a sample, this is the peak of the largest single process";
    if (peak.value > largest_process && !RECORD_GET(&node->records, sensor, "job")->exists)
        return peak;
    if (peak.value > largest_process)
        return lacking_samples(node, peak, "samples of the job's memory are missing");
    if (whole)
        snprintf(what, sizeof(what), "a %s that no sample saw counts only with its largest process", whole);
    return lacking_samples(node, peak, what);
}

static struct figure peak_above(const struct node *node, const struct rank *rank, double cpu_seconds, double start,
                                const char *what)
{
    /* With several ranks, the bound is the node's. */
    struct peak_evidence seen = {
        fmax(largest_process_of(rank), series_peak(own(node, rank, METRIC_JOB_VERIFIED_MEMORY))),
        series_peak(own(node, rank, METRIC_JOB_MEMORY)), rank->entity ? NAN : rank->remainder->possible_peak_bytes,
        &rank->remainder->brief_peak};
    struct figure peak = judge_peak(node, seen, start, what);
    peak = unless_vanished(node, rank, peak);
    if (had_unseen_children(node, rank, cpu_seconds) || RECORD_GET(&node->records, sensor, "job")->exists)
        peak = unsampled_peak(node, peak, largest_process_of(rank), launch_of(node)->exists ? "rank" : NULL);
    return quality_of_local(node, quality_of_sensor(node, "job", rank->entity, peak));
}

static struct figure memory_growth(const struct node *node, const struct rank *rank, double cpu_seconds)
{
    const struct series *memory = own(node, rank, METRIC_JOB_MEMORY),
                        *verified = own(node, rank, METRIC_JOB_VERIFIED_MEMORY);
    if (!memory || !memory->count)
        return sampled(node, rank, NAN);
    double start = memory->first_value, delay = memory->first_time - rank->from;
    struct figure growth = peak_above(node, rank, cpu_seconds, start, "growth");
    if (verified && start - verified->first_value > MIN_BRIEF_BYTES)
        growth = figure_label(growth, QUALITY_ESTIMATED,
                              "at the start, what the processes shared was inferred and not measured");
    if (delay > PROMPT_SAMPLE_SECONDS)
        growth = figure_label(growth, QUALITY_PARTIAL, "it counts from the first sample, %s after the start",
                              format_duration(delay).text);
    return growth;
}

/* The ranks may peak at different times, and share pages. */
static struct figure peak_memory_of_all(const struct node *node, const struct ranks *ranks)
{
    double verified = series_peak(node_series(node, METRIC_NODE_JOB_VERIFIED_MEMORY, NULL)), possible = NAN;
    double inferred = series_peak(node_series(node, METRIC_NODE_JOB_MEMORY, NULL));
    double largest_process = NAN;
    const struct brief_peak *brief = &ranks->items[0].remainder->node_brief_peak;
    ARRAY_EACH (rank, *ranks) {
        if (rank->remainder->node_brief_peak.exists)
            brief = &rank->remainder->node_brief_peak;
        largest_process = fmax(largest_process, largest_process_of(rank));
        verified = fmax(fmax(verified, largest_process), series_peak(own(node, rank, METRIC_JOB_VERIFIED_MEMORY)));
        possible = fmax(possible, rank->remainder->possible_peak_bytes);
    }
    struct figure peak = judge_peak(node, (struct peak_evidence){verified, inferred, possible, brief}, 0, "peak");
    if (!(inferred > 0))
        peak = unsampled_peak(node, peak, largest_process, "node");
    return quality_of_local(node, quality_of_sensor(node, "job", NULL, peak));
}

static struct figure cpu_wait(const struct node *node, const struct rank *rank, double cpu_seconds)
{
    const struct series *series = own(node, rank, METRIC_JOB_CPU_WAIT);
    struct figure wait = sampled(node, rank, series && series->count > 1 ? series_total(series) : NAN);
    double seen = rank->remainder->sampled_cpu_seconds;
    if (seen < MIN_SAMPLED_SHARE * cpu_seconds)
        wait = figure_label(wait, QUALITY_PARTIAL,
                            "samples saw %.0f%% of the CPU time; the rest was in threads that ended between them",
                            100 * seen / cpu_seconds);
    return wait;
}

static struct figure switches(const struct node *node, const struct rank *rank)
{
    const struct end_record *end = rank->end;
    double seen = series_total(own(node, rank, METRIC_JOB_SWITCHES));
    if (!end->exists || node->kind == JOB_ATTACHED)
        return sampled(node, rank, seen);
    struct figure total = figure_measured(fmax(end->voluntary_switches + end->involuntary_switches, seen));
    if (rank->remainder->left_running_count > 0)
        total = figure_label(total, QUALITY_PARTIAL, "it may miss those of the processes that were left running");
    return quality_of_local(node, total);
}

static struct figure throttled_percent(const struct node *node, const struct rank *rank)
{
    double periods = series_total(own(node, rank, METRIC_CGROUP_PERIODS));
    double throttled =
        periods == 0 ? 0 : 100 * series_total(own(node, rank, METRIC_CGROUP_THROTTLED_PERIODS)) / periods;
    return rank->allocation->exists && isnan(rank->allocation->cpu_quota_cores)
               ? figure_measured(0)
               : quality_of_reading(node, "allocation", NULL, throttled);
}

static void set_limits(struct summary_job *job, const struct node *node, const struct ranks *ranks)
{
    struct allotment allotment = allotment_of(node, ranks->items, ranks->count);
    const char *why = text_or(RECORD_GET(&node->records, sensor, "allocation")->reason, "it was not recorded");
    job->cpu_cores_allowed = figure_or(allotment.cores, why);
    job->memory_limit_bytes = figure_or(fmin(allotment.cgroup_memory_bytes, allotment.machine_memory_bytes), why);
    if (figure_known(job->memory_limit_bytes))
        job->memory_limit_source = isnan(allotment.cgroup_memory_bytes) ? LIMIT_OF_MACHINE : LIMIT_OF_CGROUP;
    if (allotment.peak_cgroup_memory_bytes > 0)
        job->peak_cgroup_memory_bytes = allotment.peak_cgroup_memory_bytes;
    job->oom_kills = oom_kills_of_job(node, ranks, job, allotment.oom_kills);
}

static struct figure mean_memory(const struct node *node, const struct rank *rank, const struct series *memory,
                                 struct figure peak)
{
    return sampled(node, rank, isnan(series_mean(memory)) ? NAN : fmin(series_mean(memory), peak.value));
}

struct summary_job job_figures_of_rank(const struct node *whole_node, const struct rank *rank)
{
    const struct node view = node_view_of_rank(whole_node, rank), *node = &view;
    struct summary_job job;
    summary_job_init(&job);
    if (node->kind == JOB_MACHINE) {
        join_set_figures(summary_job_type(), &job, figure_unavailable("the whole machine was recorded, and no job"));
        return job;
    }
    job.cpu_seconds = usage_total(node, rank, USAGE_CPU);
    job.user_seconds = usage_total(node, rank, USAGE_USER);
    job.system_seconds = usage_total(node, rank, USAGE_SYSTEM);
    job.minor_faults = usage_total(node, rank, USAGE_MINOR_FAULTS);
    job.major_faults = usage_total(node, rank, USAGE_MAJOR_FAULTS);
    job.read_bytes = usage_total(node, rank, USAGE_READ);
    job.written_bytes = usage_total(node, rank, USAGE_WRITTEN);
    job.total_read_bytes = usage_total(node, rank, USAGE_TOTAL_READ);
    job.total_written_bytes = usage_total(node, rank, USAGE_TOTAL_WRITTEN);
    job.busiest_thread_percent = sampled(node, rank, series_mean(own(node, rank, METRIC_JOB_BUSIEST_THREAD)));
    job.cpu_wait_seconds = cpu_wait(node, rank, job.cpu_seconds.value);
    if (job.cpu_wait_seconds.quality == QUALITY_PARTIAL)
        job.busiest_thread_percent = figure_no_better_than(job.busiest_thread_percent, job.cpu_wait_seconds);
    job.cpu_throttled_percent = throttled_percent(node, rank);
    job.context_switches = switches(node, rank);
    job.peak_memory_bytes = peak_above(node, rank, job.cpu_seconds.value, 0, "peak");
    if (node->kind == JOB_ATTACHED && !node->source)
        job.memory_growth_bytes = memory_growth(node, rank, job.cpu_seconds.value);
    job.mean_memory_bytes = mean_memory(node, rank, own(node, rank, METRIC_JOB_MEMORY), job.peak_memory_bytes);
    job.peak_mapped_file_bytes = sampled(node, rank, series_peak(own(node, rank, METRIC_JOB_MAPPED_FILES)));
    job.peak_processes = sampled(node, rank, series_peak(own(node, rank, METRIC_JOB_PROCESSES)));
    job.peak_threads = sampled(node, rank, series_peak(own(node, rank, METRIC_JOB_THREADS)));
    return job;
}

void job_figures_finish_node(struct summary_job *job, const struct node *node, const struct ranks *ranks)
{
    if (node->kind == JOB_MACHINE)
        return;
    if (ranks->count > 1) {
        double mapped = NAN;
        ARRAY_EACH (rank, *ranks)
            mapped = fmax(mapped, series_peak(own(node, rank, METRIC_JOB_MAPPED_FILES)));
        job->peak_mapped_file_bytes = sampled(node, NULL, mapped);
        job->peak_memory_bytes = peak_memory_of_all(node, ranks);
        if (figure_known(job->memory_growth_bytes))
            job->memory_growth_bytes = figure_label(job->memory_growth_bytes, QUALITY_ESTIMATED,
                                                    "it is the sum of the ranks' own, which need not peak together");
        job->mean_memory_bytes =
            mean_memory(node, NULL, node_series(node, METRIC_NODE_JOB_MEMORY, NULL), job->peak_memory_bytes);
    }
    /* Some of its ranks may never have come. */
    if (launch_of(node)->exists)
        join_limit_quality(summary_job_type(), job, quality_of_total(node, figure_measured(0)));
    set_limits(job, node, ranks);
    job->cpu_lost_seconds = lost_cpu_of_node(node, ranks, job);
}

void job_figures_derive(struct summary_job *job, double wall_seconds)
{
    /* In a job of a millisecond, the start of its process weighs enough to exceed the cores. */
    double cores = job->cpu_seconds.value / wall_seconds, allowed = job->cpu_cores_allowed.value;
    if (wall_seconds < 0.1 && cores > allowed)
        cores = allowed;
    job->mean_cores = figure_derive(job->cpu_seconds, cores);
    job->cpu_percent = figure_derive(job->cpu_seconds, 100 * cores / allowed);
    job->peak_memory_percent =
        figure_derive(job->peak_memory_bytes, 100 * job->peak_memory_bytes.value / job->memory_limit_bytes.value);
}
