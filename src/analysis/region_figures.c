#include "analysis/region_figures.h"

#include "analysis/gpu/device.h"
#include "analysis/lost_cpu.h"
#include "analysis/meters.h"
#include "analysis/quality.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define TOLERATED_SMEAR 0.1
#define UNSEEN_PEAK_FACTOR 1.1
#define UNSEEN_PEAK_BYTES (8 * MIB)
#define NO_SAMPLE "no sample covers it"

/* This is one rank's region. */
struct rank_region {
    const struct node *node;
    const struct region *region;
    double seconds;
    bool is_brief;
    double node_share;   /* Its rank has this part of what the node's ranks have in common. */
    bool is_out_of_step; /* The node's other ranks spend much more or less time in it. */
};

/* Only a name that came after the first 256 has a record that exists. */
static struct figure marked(const struct node *node, const struct mark_record *record, struct figure figure)
{
    figure = quality_of_sampled(node, figure);
    if (figure_known(figure))
        figure = quality_of_sensor(node, "marks", TROUBLE_LATE_MARKS, figure);
    return record->lacks_calls ? figure_label(figure, QUALITY_PARTIAL,
                                              "the job marked so many names that some of this one's calls may be lost")
                               : figure;
}

static const struct mark_record *record_of(const struct node *node, const struct region *region)
{
    return RECORD_GET(&node->records, region, region->seconds->entity);
}

static double amount_of(const struct rank_region *subject, const struct series *series)
{
    const struct portion *portion = region_portion(&subject->node->regions, subject->region, series);
    return portion ? portion->amount : 0;
}

static bool is_part(enum metric_id metric)
{
    return metric == METRIC_CPU_ENERGY || metric == METRIC_DRAM_ENERGY || metric == METRIC_GPU_ENERGY;
}

/* Gives the region's share of what the meters showed, or of the GPUs' alone. */
static double energy_share(const struct rank_region *subject, bool gpus_only)
{
    double part = 0, whole = 0;
    struct whole_meter widest;
    bool has_widest = !gpus_only && meters_find_whole(subject->node, &widest);
    ARRAY_EACH (watched, subject->node->regions.watched) {
        const struct series *series = watched->series;
        bool is_meter = has_widest ? series->metric == widest.metric : is_part(series->metric);
        bool is_gpu = !has_widest && metric_table[series->metric].scope == SCOPE_GPU;
        if (series->count &&
            (is_gpu ? series->metric == gpu_meter(subject->node, series->entity) : is_meter && !gpus_only)) {
            part += amount_of(subject, series);
            whole += is_meter ? series_total(series) : series->integral;
        }
    }
    return fmin(whole > 0 ? part / whole : subject->seconds / subject->node->seconds, 1);
}

static struct figure sampled(const struct rank_region *subject, struct figure source, double value)
{
    const struct mark_record *record = record_of(subject->node, subject->region);
    double unsampled = fmax(record->unsampled_seconds, 0);
    if (unsampled > TOLERATED_SMEAR * subject->seconds)
        return figure_unavailable("the job marked so many names that samples followed this one only later");
    struct figure figure = marked(subject->node, record, figure_derive(source, value));
    if (subject->is_brief)
        figure = figure_label(figure, QUALITY_ESTIMATED, "its calls are shorter than the sampling interval");
    if (subject->region->smeared_seconds + unsampled > TOLERATED_SMEAR * subject->seconds)
        figure = figure_label(figure, QUALITY_ESTIMATED, "its calls last only a few sampling intervals");
    return figure;
}

/* Gives the region's share of the job's own part of the GPUs' meters, or of the others. It is NAN without any. */
static double own_share(const struct rank_region *subject, bool of_gpus)
{
    double part = 0, whole = 0;
    ARRAY_EACH (watched, subject->node->regions.watched) {
        const struct series *series = watched->series;
        const struct portion *portion = region_portion(&subject->node->regions, subject->region, series);
        bool is_gpu = metric_table[series->metric].scope == SCOPE_GPU;
        bool is_meter =
            is_gpu ? series->metric == gpu_meter(subject->node, series->entity)
                   : text_equal(metric_table[series->metric].unit, "J") && series->metric != METRIC_DRAM_ENERGY;
        if (is_meter && is_gpu == of_gpus) {
            part += portion ? portion->own_amount : 0;
            whole += watched->own_total;
        }
    }
    return whole > 0 ? part / whole : NAN;
}

/* Each part of the job's energy is shared by what drives it. */
static double job_joules(const struct rank_region *subject, const struct energy_figures *job, double cpu_share)
{
    /* Under a node's meter alone, all but the GPUs was shared out by CPU time. */
    double gpu = fmax(job->gpu_joules.value, 0),
           cpu = fmax(figure_known(job->cpu_joules) ? job->cpu_joules.value : job->joules.value - gpu, 0);
    double rest = fmax(job->joules.value - cpu - gpu, 0);
    double of_cpus = own_share(subject, false), of_gpus = own_share(subject, true);
    return (cpu > 0 ? cpu * (isnan(of_cpus) ? cpu_share : of_cpus) : 0) +
           gpu * (isnan(of_gpus) ? energy_share(subject, true) : of_gpus) +
           rest * fmin(subject->seconds / subject->node->seconds, 1);
}

static struct figure gpu_percent(const struct rank_region *subject)
{
    double amount = 0, seconds = 0;
    bool has_gpu = false;
    GPU_EACH (gpu, subject->node) {
        const struct series *use = node_series(subject->node, METRIC_GPU_UTILIZATION, gpu->id);
        const struct portion *portion = region_portion(&subject->node->regions, subject->region, use);
        amount += portion ? portion->amount : 0;
        seconds += portion ? portion->seconds : 0;
        has_gpu = true;
    }
    struct figure percent = figure_or(seconds > 0 ? amount / seconds : NAN, has_gpu ? NO_SAMPLE : "there is no GPU");
    return sampled(subject, percent, percent.value);
}

static struct figure peak_memory(const struct rank_region *subject, struct figure job_peak)
{
    const struct series *memory = node_series(subject->node, node_metric_for(subject->node, METRIC_JOB_MEMORY), NULL);
    const struct portion *portion = region_portion(&subject->node->regions, subject->region, memory);
    if (!portion)
        return figure_unavailable(NO_SAMPLE);
    struct figure peak = sampled(subject, figure_measured(0), portion->peak > 0 ? portion->peak : portion->nearby_peak);
    bool has_few_samples = peak.quality == QUALITY_ESTIMATED || !(portion->peak > 0);
    if (has_few_samples &&
        job_peak.value > fmax(UNSEEN_PEAK_FACTOR * series_peak(memory), series_peak(memory) + UNSEEN_PEAK_BYTES))
        return figure_label(peak, QUALITY_PARTIAL, "the job's peak came between samples, and may lie in this region");
    return portion->peak > 0
               ? peak
               : figure_label(peak, QUALITY_ESTIMATED, "it comes from the samples that followed the region");
}

/* A meter cannot tell ranks apart, so each gets an even part of it while it is in the region. No joule counts twice. */
static struct figure split(const struct rank_region *subject, struct figure source, double joules)
{
    struct figure part = sampled(subject, source, joules * subject->node_share);
    return subject->is_out_of_step
               ? figure_label(part, QUALITY_ESTIMATED,
                              "a node's energy is split evenly among its ranks, which were not all in the region")
               : part;
}

static struct figure time_of(const struct node *node, const struct region *region)
{
    struct figure time = marked(node, record_of(node, region), figure_measured(series_total(region->seconds)));
    if (series_total(node_series(node, METRIC_REGION_NEVER_CLOSED, region->seconds->entity)) > 0)
        time = figure_label(time, QUALITY_ESTIMATED,
                            "a call that was never ended counts until its process or the recording ended");
    return time;
}

static struct figure calls_of(const struct node *node, const struct region *region)
{
    const char *entity = region->seconds->entity;
    return marked(node, record_of(node, region),
                  figure_measured(series_total(node_series(node, METRIC_REGION_CALLS, entity))));
}

static struct figure per_second(const struct rank_region *subject, struct figure amount)
{
    return figure_derive(amount, amount.value / subject->seconds);
}

static void add_region(struct region_rows *rows, const struct rank_region *subject, const struct summary_node *entry)
{
    const struct node *node = subject->node;
    const struct region *region = subject->region;
    const struct summary_energy *energy = &entry->energy;
    double cpu_seconds =
        region->rank && node->regions.ranks.items[region->rank - 1].series->count ? region->cpu_seconds : NAN;
    double cpu_share = cpu_seconds / node_total(node, METRIC_JOB_CPU) / subject->node_share;
    struct summary_region figures;
    summary_region_init(&figures);
    text_set(&figures.name, entity_name(region->seconds->entity));
    figures.calls = calls_of(node, region);
    figures.seconds = time_of(node, region);
    figures.joules =
        split(subject, energy->metered.joules, energy->metered.joules.value * energy_share(subject, false));
    figures.job_joules = split(subject, energy->job.joules, job_joules(subject, &energy->job, cpu_share));
    figures.cpu_seconds = sampled(subject, entry->job.cpu_seconds, cpu_seconds);
    figures.cpu_lost_seconds = figure_no_better_than(
        figure_derive(entry->job.cpu_lost_seconds,
                      lost_cpu_of_region(&entry->job, figures.seconds.value, cpu_seconds, region->wait_seconds)),
        figures.cpu_seconds);
    figures.mean_gpu_percent = gpu_percent(subject);
    figures.peak_memory_bytes = peak_memory(subject, entry->job.peak_memory_bytes);
    figures.never_closed_calls =
        figure_measured(series_total(node_series(node, METRIC_REGION_NEVER_CLOSED, region->seconds->entity)));
    figures.mean_watts = per_second(subject, figures.joules);
    figures.mean_job_watts = per_second(subject, figures.job_joules);
    figures.mean_cores = per_second(subject, figures.cpu_seconds);
    double start = isnan(node->started_unix) ? 0 : node->started_unix;
    region_rows_add_region(rows, &figures, start + region->first_time, start + region->last_time);
    summary_region_free(&figures);
}

static void add_counts(struct region_rows *rows, const struct node *node)
{
    size_t cursor = 0;
    for (const struct series *work; (work = node_next_series(node, METRIC_WORK, &cursor));) {
        struct summary_count count;
        summary_count_init(&count);
        text_set(&count.name, entity_name(work->entity));
        const struct mark_record *record = RECORD_GET(&node->records, count, work->entity);
        const struct name_list none = {0}, *regions = &RECORD_GET(&node->records, counted_in, work->entity)->regions;
        count.total = marked(node, record, figure_measured(series_total(work)));
        region_rows_add_count(rows, &count, record->lacks_calls ? &none : regions);
        summary_count_free(&count);
    }
}

void region_figures_of_node(struct region_rows *rows, const struct node *node, const struct ranks *ranks,
                            const struct summary_node *entry)
{
    struct text_index places = {0};
    double *seconds_on_all_ranks = xcalloc(node->regions.all.count, sizeof(double));
    for (size_t i = 0; i < node->regions.all.count; i++) {
        const struct series *seconds = node->regions.all.items[i].seconds;
        seconds_on_all_ranks[text_index_add(&places, entity_name(seconds->entity), i)] += seconds->last_value;
    }
    ARRAY_EACH (region, node->regions.all) {
        if (!region->seconds->count)
            continue;
        double seconds = series_total(region->seconds), share = 1 / (double)ranks->count;
        double mean = share * seconds_on_all_ranks[text_index_add(&places, entity_name(region->seconds->entity), 0)];
        struct rank_region subject = {
            .node = node,
            .region = region,
            .seconds = seconds,
            .is_brief = !(seconds / calls_of(node, region).value >= region->weighted_interval / seconds),
            .node_share = share,
            .is_out_of_step = fabs(seconds - mean) > TOLERATED_SMEAR * seconds,
        };
        add_region(rows, &subject, entry);
    }
    free(seconds_on_all_ranks);
    text_index_free(&places);
    add_counts(rows, node);
}

void region_figures_of_rank(struct summary_rank *entry, const struct node *node, const struct rank *rank)
{
    ARRAY_EACH (region, node->regions.all) {
        if (!region->seconds->count || !rank_owns(rank, region->seconds->entity))
            continue;
        struct summary_rank_region *own = summary_rank_region_init(ARRAY_PUSH(entry->regions));
        text_set(&own->name, entity_name(region->seconds->entity));
        own->calls = calls_of(node, region);
        own->seconds = time_of(node, region);
    }
}
