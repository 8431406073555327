#include "analysis/energy.h"

#include "analysis/gpu/energy.h"
#include "analysis/gpu/use.h"
#include "analysis/quality.h"
#include "base/units.h"
#include "model/shares.h"

#include <math.h>
#include <stdio.h>

/* Long enough for the kernel's 10 ms ticks to give a usable ratio. */
#define SHORTEST_SHARE_WINDOW 1.0
#define MAX_SHARE_WINDOWS 600
/* Buckets hold floats, so their times add up only this well. */
#define BUCKET_ROUNDING 1e-5
#define SPLIT "the meters' energy, split by the job's share of the machine's use"
#define NO_GPU "there is no GPU"

typedef double share_function(const struct node *node, const char *entity, double from, double to);

static double mean_between(const struct node *node, enum metric_id metric, const char *entity, double from, double to)
{
    return series_between(node_series(node, metric, entity), from, to).mean;
}

/* Where the machine's use is not known, all of it may be in use. */
static double busy_cpus_or_all(const struct node *node, double busy)
{
    return isnan(busy) ? RECORD_ONLY(&node->records, host)->cpu_count : busy;
}

static double used_memory_or_all(const struct node *node, double used)
{
    return isnan(used) ? RECORD_ONLY(&node->records, host)->memory_total_bytes : used;
}

static double cpu_share(const struct node *node, const char *entity, double from, double to)
{
    (void)entity;
    double job = node_sum_between(node, METRIC_JOB_CPU, from, to).mean;
    double busy = busy_cpus_or_all(node, mean_between(node, METRIC_CPU_BUSY, NULL, from, to));
    return share_of_cpus(job, busy);
}

static double memory_share(const struct node *node, const char *entity, double from, double to)
{
    (void)entity;
    double job = node_sum_between(node, METRIC_JOB_MEMORY, from, to).mean;
    double used = used_memory_or_all(node, mean_between(node, METRIC_MEMORY_USED, NULL, from, to));
    return job / fmax(used, job);
}

static double gpu_share(const struct node *node, const char *uuid, double from, double to)
{
    double claims[CLAIM_COUNT];
    for (int i = 0; i < CLAIM_COUNT; i++)
        claims[i] = mean_between(node, gpu_claim_metrics[i], uuid, from, to);
    return share_of_gpu(claims, series_peak(node_series(node, METRIC_GPU_JOB_PROCESSES, uuid)) > 0);
}

/* This says what is shared: a kind of meter, one of them, or the rest of the whole meter. */
struct shared {
    enum metric_id meter;
    const char *entity;
    const struct whole_meter *rest_of;
};

static double watts_between(const struct node *node, struct shared what, double from, double to)
{
    if (what.rest_of)
        return meters_rest_watts(node, what.rest_of, from, to);
    return what.entity ? mean_between(node, what.meter, what.entity, from, to)
                       : node_sum_between(node, what.meter, from, to).mean;
}

/* Gives the mean share over the run, weighted by the power, or NAN without samples. */
static double weighted_share(const struct node *node, struct shared what, share_function *share_of)
{
    int windows = (int)fmax(fmin(node->seconds / fmax(SHORTEST_SHARE_WINDOW, node->interval), MAX_SHARE_WINDOWS), 1);
    double width = node->seconds / windows, shared = 0, weights = 0;
    for (int i = 0; i < windows; i++) {
        double from = i * width, to = from + width, share = share_of(node, what.entity, from, to);
        double watts = watts_between(node, what, from, to);
        if (share >= 0 && watts > 0) {
            shared += share * watts;
            weights += watts;
        }
    }
    return weights > 0 ? shared / weights : NAN;
}

static struct figure estimate(struct figure source, double joules, const char *how)
{
    return figure_label(figure_derive(source, joules), QUALITY_ESTIMATED, "%s", how);
}

static double share_by_cpu_time(const struct node *node, const struct summary_job *job, struct shared what)
{
    double share = weighted_share(node, what, cpu_share), cpu_seconds = job->cpu_seconds.value;
    if (!isnan(share))
        return share;
    double busy = busy_cpus_or_all(node, node_total(node, METRIC_CPU_BUSY) / node->seconds);
    return cpu_seconds / fmax(fmax(busy * node->seconds, cpu_seconds), node->seconds);
}

static void share_meters(const struct node *node, const struct summary_job *job, struct summary_energy *energy)
{
    double share = share_by_cpu_time(node, job, (struct shared){METRIC_CPU_ENERGY});
    energy->job.cpu_joules =
        estimate(quality_of_local(node, energy->metered.cpu_joules), energy->metered.cpu_joules.value * share, SPLIT);
    share = weighted_share(node, (struct shared){METRIC_DRAM_ENERGY}, memory_share);
    double peak = job->peak_memory_bytes.value, used = series_peak(node_series(node, METRIC_MEMORY_USED, NULL));
    if (isnan(share))
        share = peak / fmax(used_memory_or_all(node, used), peak);
    energy->job.dram_joules =
        estimate(quality_of_local(node, energy->metered.dram_joules), energy->metered.dram_joules.value * share, SPLIT);
}

static void model_without_meters(const struct node *node, const struct summary_job *job, const struct factors *factors,
                                 struct summary_energy *energy)
{
    struct figure cpu = job->cpu_seconds;
    struct figure memory = figure_known(job->mean_memory_bytes) ? job->mean_memory_bytes : job->peak_memory_bytes;
    double core_watts = factors->of[SETTING_CORE_WATTS], memory_watts = factors->of[SETTING_MEMORY_WATTS];
    char how[160];
    snprintf(how, sizeof(how), "no CPU meter is readable, so it assumes %g W a busy CPU and %g W a GB", core_watts,
             memory_watts);
    energy->model = figure_known(cpu) ? ENERGY_MODEL_LINEAR : ENERGY_MODEL_NONE;
    energy->job.cpu_joules = estimate(cpu, cpu.value * core_watts, how);
    /* In a job too short to sample, the memory's part is too small to make the whole partial. */
    if (!figure_known(job->mean_memory_bytes) && node->samples <= 2 && figure_known(cpu))
        memory = figure_derive(cpu, memory.value);
    energy->job.dram_joules = estimate(memory, memory.value / 1e9 * memory_watts * node->seconds, how);
}

static struct figure job_share_of_gpu(const struct node *node, const char *uuid, struct figure joules)
{
    enum gpu_use use = gpu_use_by_job(node, uuid);
    joules = figure_derive(joules, joules.value * gpu_board_share(node, uuid));
    bool has_others = series_peak(node_series(node, METRIC_GPU_OTHER_PROCESSES, uuid)) > 0;
    if (use == GPU_USE_UNKNOWN &&
        !(has_others && series_peak(node_series(node, METRIC_GPU_UNKNOWN_PROCESSES, uuid)) > 0))
        return estimate(joules, joules.value, "the GPU's whole energy, since it is not known whose work was on it");
    if (use == GPU_UNUSED)
        return figure_derive(joules, 0);
    double share = weighted_share(node, (struct shared){gpu_meter(node, uuid), uuid}, gpu_share);
    /* A GPU that was hidden until the job came onto it has a counter that ran all along. */
    const struct series *users = node_series(node, METRIC_GPU_JOB_PROCESSES, uuid);
    const struct series *meter = node_series(node, gpu_meter(node, uuid), uuid);
    if (users && users->first_time > users->longest_step && meter && meter->is_counter && meter->covered_seconds > 0)
        share *= fmin(meter->integral / series_total(meter), 1);
    return estimate(joules, joules.value * (isnan(share) ? 1 : share),
                    !has_others                ? "the GPU's energy while the job was on it"
                    : gpu_own_work(node, uuid) ? "the GPU's energy while the job was on it, split by the work done"
                                               : "the GPU's energy while the job was on it, split among the processes "
                                                 "there, since the driver does not say which of them worked");
}

static void add_gpus(const struct node *node, struct summary_energy *energy, struct energy_times *times)
{
    energy->metered.gpu_joules = energy->job.gpu_joules = figure_none(NO_GPU);
    GPU_EACH (gpu, node) {
        const char *uuid = gpu->id;
        struct figure joules = gpu_joules(node, uuid);
        if (joules.empty && energy->metered.gpu_joules.empty)
            energy->metered.gpu_joules = energy->job.gpu_joules = joules;
        energy->metered.gpu_joules = figure_add(energy->metered.gpu_joules, joules);
        energy->job.gpu_joules = figure_add(energy->job.gpu_joules, job_share_of_gpu(node, uuid, joules));
        if (figure_known(joules))
            times->metered = fmax(times->metered, gpu_metered_seconds(node, uuid));
        times->gpus += node->seconds;
    }
    /* A driver may have hung before it listed its GPUs. */
    struct figure list = gpu_list_quality(node);
    if (energy->metered.gpu_joules.empty && list.quality != QUALITY_MEASURED)
        energy->metered.gpu_joules = energy->job.gpu_joules = figure_unavailable("%s", figure_reason(list));
    else if (energy->metered.gpu_joules.empty && gpu_why_excluded(node))
        energy->metered.gpu_joules = energy->job.gpu_joules = figure_unavailable("%s", gpu_why_excluded(node));
}

/* Many processors have no meter for their memory, and a total is whole without one. */
static void add_up(struct energy_figures *parts)
{
    parts->joules =
        figure_known(parts->dram_joules) ? figure_add(parts->cpu_joules, parts->dram_joules) : parts->cpu_joules;
    parts->joules = figure_add(parts->joules, parts->gpu_joules);
}

/* The meter replaces the sum of its parts. The job keeps its share of those, and gets the rest by its CPU time. */
static void use_whole_meter(const struct node *node, const struct summary_job *job, const struct whole_meter *whole,
                            struct summary_energy *energy, struct energy_times *times)
{
    struct energy_figures *own = &energy->job;
    double share = share_by_cpu_time(node, job, (struct shared){.rest_of = whole});
    struct figure rest = estimate(quality_of_local(node, whole->joules), whole->rest_joules * share, SPLIT);
    energy->metered.joules = whole->joules;
    /* It has run through any gaps in the GPUs' readings. */
    times->metered = times->job = node->seconds;
    if (whole->logged_seconds > 0) {
        /* A sum of power readings has not. A log knows no job, so all of it counts, as a GPU's energy does. */
        times->metered = times->job = whole->logged_seconds;
        *own = energy->metered;
        return;
    }
    /* Another job may claim the GPUs in the rest, so this one gets none of it, unless the model gives even more. */
    if (whole->rest_holds_gpus &&
        !(energy->model != ENERGY_MODEL_NONE && own->cpu_joules.value + fmax(own->dram_joules.value, 0) > rest.value))
        return;
    if (!figure_known(energy->metered.cpu_joules)) {
        own->cpu_joules = own->dram_joules =
            figure_unavailable("the meter does not tell the processors and memory from the rest");
        own->joules = own->gpu_joules;
        energy->model = ENERGY_MODEL_NONE;
    }
    own->joules = figure_add(rest, own->joules);
}

/* An integrated GPU counts through the processor's meter. The model that stands in for that knows only of CPUs. */
static struct figure unless_gpu_is_unmetered(const struct node *node, struct figure total)
{
    GPU_EACH (gpu, node)
        if (gpu->integrated && (gpu_use_by_job(node, gpu->id) == GPU_USED || gpu_did_work(node, gpu->id)))
            return figure_label(total, QUALITY_PARTIAL,
                                "it lacks the GPU, which is part of a processor that has no readable meter");
    return total;
}

void energy_of_node(struct summary_energy *energy, struct energy_times *times, const struct node *node,
                    const struct summary_job *job, const struct factors *factors)
{
    *times = (struct energy_times){.nodes = node->seconds};
    energy->metered.cpu_joules = meters_joules(node, METRIC_CPU_ENERGY);
    energy->metered.dram_joules = meters_joules(node, METRIC_DRAM_ENERGY);
    if (figure_known(energy->metered.cpu_joules))
        share_meters(node, job, energy);
    else
        model_without_meters(node, job, factors, energy);
    /* The file is the reason why the job's part is unknown, and its meters name what it lacks. */
    if (node->source && !figure_known(energy->job.cpu_joules) && !figure_known(energy->metered.cpu_joules))
        energy->job.cpu_joules = energy->job.dram_joules = energy->metered.cpu_joules;
    add_gpus(node, energy, times);
    times->metered =
        fmax(times->metered, fmax(meters_seconds(node, METRIC_CPU_ENERGY), meters_seconds(node, METRIC_DRAM_ENERGY)));
    times->job = energy->model != ENERGY_MODEL_NONE ? node->seconds : times->metered;
    add_up(&energy->metered);
    add_up(&energy->job);
    struct whole_meter whole;
    if (meters_find_whole(node, &whole))
        use_whole_meter(node, job, &whole, energy, times);
    if (energy->model != ENERGY_MODEL_NONE)
        energy->job.joules = unless_gpu_is_unmetered(node, energy->job.joules);
}

void energy_times_join(struct energy_times *times, const struct energy_times *more)
{
    *times = (struct energy_times){fmax(times->metered, more->metered), fmax(times->job, more->job),
                                   times->nodes + more->nodes, times->gpus + more->gpus};
}

void energy_times_widen(struct energy_times *times, const struct series *watts, double wall_seconds)
{
    double covered = fmin(series_between(watts, 0, INFINITY).seconds, wall_seconds);
    if (covered > (1 + BUCKET_ROUNDING) * times->metered)
        times->metered = covered;
    if (covered > (1 + BUCKET_ROUNDING) * times->job)
        times->job = covered;
}

static struct figure cost_of(struct figure facility, double gpu_seconds, const struct factors *factors)
{
    double price = factors->of[SETTING_PRICE_FACTOR], gpu_price = factors->of[SETTING_GPU_HOUR_PRICE];
    struct figure cost = figure_none("no price is set; see --price-factor and --gpu-hour-price");
    if (!isnan(price))
        cost = figure_derive(facility, facility.value / JOULES_PER_KWH * price);
    if (!isnan(gpu_price))
        cost = figure_add(cost, figure_measured(gpu_seconds / 3600 * gpu_price));
    return cost;
}

static void derive(struct energy_figures *figures, double seconds, const struct energy_times *times,
                   const struct factors *factors, double wall_seconds)
{
    struct figure total = figures->joules;
    double overhead = factors->of[SETTING_POWER_OVERHEAD] * times->nodes;
    double grams_per_kwh = factors->of[SETTING_EMISSIONS_FACTOR];
    struct figure facility = figure_derive(total, (total.value + overhead) * factors->of[SETTING_PUE]);
    figures->mean_watts =
        figure_derive(total, wall_seconds > 0 ? total.value / (seconds > 0 ? seconds : wall_seconds) : NAN);
    figures->facility_joules = facility;
    figures->co2_grams = figure_derive(facility, facility.value / JOULES_PER_KWH * grams_per_kwh);
    if (factors->is_default[SETTING_EMISSIONS_FACTOR])
        figures->co2_grams = figure_label(figures->co2_grams, QUALITY_ESTIMATED,
                                          "it assumes the world's average of %g g a kWh", grams_per_kwh);
    figures->cost = cost_of(facility, times->gpus, factors);
}

void energy_derive(struct summary_energy *energy, const struct energy_times *times, const struct factors *factors,
                   double wall_seconds)
{
    derive(&energy->metered, times->metered, times, factors, wall_seconds);
    derive(&energy->job, times->job, times, factors, wall_seconds);
}
