#include "analysis/energy.h"

#include "analysis/gpu/figures.h"
#include "analysis/gpu/use.h"
#include "analysis/quality.h"
#include "base/json.h"
#include "base/units.h"
#include "model/records.h"
#include "model/shares.h"

#include <math.h>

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
static double use_or_capacity(const struct node *node, double use, const char *capacity)
{
    return isnan(use) ? json_number_at(records_get(node->records, RECORD_HOST, ""), capacity) : use;
}

static double cpu_share(const struct node *node, const char *entity, double from, double to)
{
    (void)entity;
    double job = node_sum_between(node, METRIC_JOB_CPU, from, to).mean;
    double busy = use_or_capacity(node, mean_between(node, METRIC_CPU_BUSY, NULL, from, to), "cpu_count");
    return share_of_cpus(job, busy);
}

static double memory_share(const struct node *node, const char *entity, double from, double to)
{
    (void)entity;
    double job = node_sum_between(node, METRIC_JOB_MEMORY, from, to).mean;
    double used = use_or_capacity(node, mean_between(node, METRIC_MEMORY_USED, NULL, from, to), "memory_total_bytes");
    return job / fmax(used, job);
}

static double gpu_share(const struct node *node, const char *uuid, double from, double to)
{
    double claims[CLAIM_COUNT];
    for (int i = 0; i < CLAIM_COUNT; i++)
        claims[i] = mean_between(node, gpu_claim_metrics[i], uuid, from, to);
    return share_of_gpu(claims, series_peak(node_series(node, METRIC_GPU_JOB_PROCESSES, uuid)) > 0);
}

/* What is shared: a kind of meter, one of them, or the rest of the whole meter. */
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

/* The mean share over the run, weighted by the power. NAN without samples. */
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

static double share_by_cpu_time(const struct node *node, const struct job_figures *job, struct shared what)
{
    double share = weighted_share(node, what, cpu_share), cpu_seconds = job->of[JOB_CPU_SECONDS].value;
    if (!isnan(share))
        return share;
    double busy = use_or_capacity(node, node_total(node, METRIC_CPU_BUSY) / node->seconds, "cpu_count");
    return cpu_seconds / fmax(fmax(busy * node->seconds, cpu_seconds), node->seconds);
}

static void share_meters(const struct node *node, const struct job_figures *job, struct energy *energy)
{
    double share = share_by_cpu_time(node, job, (struct shared){METRIC_CPU_ENERGY});
    energy->job.cpu = estimate(quality_of_local(node, energy->metered.cpu), energy->metered.cpu.value * share, SPLIT);
    share = weighted_share(node, (struct shared){METRIC_DRAM_ENERGY}, memory_share);
    double peak = job->of[JOB_PEAK_MEMORY].value, used = series_peak(node_series(node, METRIC_MEMORY_USED, NULL));
    if (isnan(share))
        share = peak / fmax(use_or_capacity(node, used, "memory_total_bytes"), peak);
    energy->job.dram =
        estimate(quality_of_local(node, energy->metered.dram), energy->metered.dram.value * share, SPLIT);
}

static void model_without_meters(const struct node *node, const struct job_figures *job, const struct factors *factors,
                                 struct energy *energy)
{
    struct figure cpu = job->of[JOB_CPU_SECONDS];
    struct figure memory = job->of[figure_known(job->of[JOB_MEAN_MEMORY]) ? JOB_MEAN_MEMORY : JOB_PEAK_MEMORY];
    double core_watts = factors->of[SETTING_CORE_WATTS], memory_watts = factors->of[SETTING_MEMORY_WATTS];
    char how[160];
    snprintf(how, sizeof(how), "no CPU meter is readable, so it assumes %g W a busy CPU and %g W a GB", core_watts,
             memory_watts);
    energy->is_modelled = figure_known(cpu);
    energy->job.cpu = estimate(cpu, cpu.value * core_watts, how);
    /* In a job too short to sample, the memory's part is too small to make the whole partial. */
    if (!figure_known(job->of[JOB_MEAN_MEMORY]) && node->samples <= 2 && figure_known(cpu))
        memory = figure_derive(cpu, memory.value);
    energy->job.dram = estimate(memory, memory.value / 1e9 * memory_watts * node->seconds, how);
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

static void add_gpus(const struct node *node, struct energy *energy)
{
    void *cursor = NULL;
    const json_t *record;
    energy->metered.gpu = energy->job.gpu = figure_none(NO_GPU);
    for (const char *uuid; (uuid = gpu_next(node, &cursor, &record));) {
        struct figure joules = gpu_joules(node, uuid);
        if (joules.empty && energy->metered.gpu.empty)
            energy->metered.gpu = energy->job.gpu = joules;
        energy->metered.gpu = figure_add(energy->metered.gpu, joules);
        energy->job.gpu = figure_add(energy->job.gpu, job_share_of_gpu(node, uuid, joules));
        if (figure_known(joules))
            energy->metered.seconds = fmax(energy->metered.seconds, gpu_metered_seconds(node, uuid));
        energy->gpu_seconds += node->seconds;
    }
    /* A driver that hung before it listed its GPUs. */
    struct figure list = gpu_trust_list(node, figure_measured(0));
    if (energy->metered.gpu.empty && list.quality != QUALITY_MEASURED)
        energy->metered.gpu = energy->job.gpu = figure_unavailable("%s", figure_reason(list));
    else if (energy->metered.gpu.empty && meters_excluded_gpus(node))
        energy->metered.gpu = energy->job.gpu = figure_unavailable("%s", meters_excluded_gpus(node));
}

/* Many processors have no meter for their memory, and a total is whole without one. */
static void add_up(struct energy_parts *parts)
{
    parts->total = figure_known(parts->dram) ? figure_add(parts->cpu, parts->dram) : parts->cpu;
    parts->total = figure_add(parts->total, parts->gpu);
}

/* The meter replaces the sum of its parts. The job keeps its share of those, and gets the rest by its CPU time. */
static void use_whole_meter(const struct node *node, const struct job_figures *job, const struct whole_meter *whole,
                            struct energy *energy)
{
    struct energy_parts *own = &energy->job;
    double share = share_by_cpu_time(node, job, (struct shared){.rest_of = whole});
    struct figure rest = estimate(quality_of_local(node, whole->joules), whole->rest_joules * share, SPLIT);
    energy->metered.total = whole->joules;
    /* It has run through any gaps in the GPUs' readings. */
    energy->metered.seconds = own->seconds = node->seconds;
    if (whole->logged_seconds > 0) {
        /* A sum of power readings has not. A log knows no job, so all of it counts, as a GPU's energy does. */
        energy->metered.seconds = whole->logged_seconds;
        *own = energy->metered;
        return;
    }
    /* Another job may claim the GPUs in the rest, so this one gets none of it, or what the model gives if that is less.
     */
    if (whole->rest_holds_gpus && !(energy->is_modelled && own->cpu.value + fmax(own->dram.value, 0) > rest.value))
        return;
    if (!figure_known(energy->metered.cpu)) {
        own->cpu = own->dram = figure_unavailable("the meter does not tell the processors and memory from the rest");
        own->total = own->gpu;
        energy->is_modelled = false;
    }
    own->total = figure_add(rest, own->total);
}

/* An integrated GPU counts through the processor's meter. The model that stands in for that knows only of CPUs. */
static struct figure unless_gpu_is_unmetered(const struct node *node, struct figure total)
{
    void *cursor = NULL;
    const json_t *record;
    for (const char *uuid; (uuid = gpu_next(node, &cursor, &record));)
        if (json_true_at(record, "integrated") && (gpu_use_by_job(node, uuid) == GPU_USED || gpu_did_work(node, uuid)))
            return figure_label(total, QUALITY_PARTIAL,
                                "it lacks the GPU, which is part of a processor that has no readable meter");
    return total;
}

void energy_of_node(const struct node *node, const struct job_figures *job, const struct factors *factors,
                    struct energy *energy)
{
    *energy = (struct energy){.node_seconds = node->seconds};
    energy->metered.cpu = energy_of_meters(node, METRIC_CPU_ENERGY);
    energy->metered.dram = energy_of_meters(node, METRIC_DRAM_ENERGY);
    if (figure_known(energy->metered.cpu))
        share_meters(node, job, energy);
    else
        model_without_meters(node, job, factors, energy);
    /* The file is the reason why the job's part is unknown, and its meters name what it lacks. */
    if (node->source && !figure_known(energy->job.cpu) && !figure_known(energy->metered.cpu))
        energy->job.cpu = energy->job.dram = energy->metered.cpu;
    add_gpus(node, energy);
    energy->metered.seconds = fmax(energy->metered.seconds, fmax(meters_seconds(node, METRIC_CPU_ENERGY),
                                                                 meters_seconds(node, METRIC_DRAM_ENERGY)));
    energy->job.seconds = energy->is_modelled ? node->seconds : energy->metered.seconds;
    add_up(&energy->metered);
    add_up(&energy->job);
    struct whole_meter whole;
    if (meters_find_whole(node, &whole))
        use_whole_meter(node, job, &whole, energy);
    if (energy->is_modelled)
        energy->job.total = unless_gpu_is_unmetered(node, energy->job.total);
}

void energy_widen_span(struct energy *energy, const struct series *watts, double wall_seconds)
{
    double covered = fmin(series_between(watts, 0, INFINITY).seconds, wall_seconds);
    struct energy_parts *kinds[] = {&energy->metered, &energy->job};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (covered > (1 + BUCKET_ROUNDING) * kinds[i]->seconds)
            kinds[i]->seconds = covered;
}

void energy_start_sum(struct energy *sum)
{
    struct figure none = figure_none("there is no recording");
    struct energy_parts parts = {none, none, figure_none(NO_GPU), none};
    *sum = (struct energy){parts, parts};
}

static void add_parts(struct energy_parts *sum, const struct energy_parts *more)
{
    *sum = (struct energy_parts){figure_add(sum->cpu, more->cpu), figure_add(sum->dram, more->dram),
                                 figure_add(sum->gpu, more->gpu), figure_add(sum->total, more->total),
                                 fmax(sum->seconds, more->seconds)};
}

void energy_add(struct energy *sum, const struct energy *more)
{
    add_parts(&sum->metered, &more->metered);
    add_parts(&sum->job, &more->job);
    sum->node_seconds += more->node_seconds;
    sum->gpu_seconds += more->gpu_seconds;
    sum->is_modelled |= more->is_modelled;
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

static void put_parts(struct section section, const struct energy_parts *parts, const struct energy *energy,
                      const struct factors *factors, double wall_seconds)
{
    struct figure total = parts->total;
    double overhead = factors->of[SETTING_POWER_OVERHEAD] * energy->node_seconds;
    struct figure facility = figure_derive(total, (total.value + overhead) * factors->of[SETTING_PUE]);
    struct figure co2 =
        figure_derive(facility, facility.value / JOULES_PER_KWH * factors->of[SETTING_EMISSIONS_FACTOR]);
    if (factors->is_default[SETTING_EMISSIONS_FACTOR])
        co2 = figure_label(co2, QUALITY_ESTIMATED, "it assumes the world's average of %g g a kWh",
                           factors->of[SETTING_EMISSIONS_FACTOR]);
    section_put(section, "joules", total);
    section_put(section, "cpu_joules", parts->cpu);
    section_put(section, "dram_joules", parts->dram);
    section_put(section, "gpu_joules", parts->gpu);
    section_put(section, "mean_watts",
                figure_derive(total, wall_seconds > 0
                                         ? total.value / (parts->seconds > 0 ? parts->seconds : wall_seconds)
                                         : NAN));
    section_put(section, "facility_joules", facility);
    section_put(section, "co2_grams", co2);
    section_put(section, "cost", cost_of(facility, energy->gpu_seconds, factors));
}

void energy_put_job(struct section section, const struct energy *energy, const struct factors *factors,
                    double wall_seconds)
{
    put_parts(section_child(section, "job"), &energy->job, energy, factors, wall_seconds);
}

void energy_put(struct section section, const struct energy *energy, const struct factors *factors, double wall_seconds)
{
    put_parts(section_child(section, "metered"), &energy->metered, energy, factors, wall_seconds);
    energy_put_job(section, energy, factors, wall_seconds);
    json_put_text(section.object, "model", energy->is_modelled ? "linear" : NULL);
}
