#include "analysis/region_figures.h"

#include "analysis/gpu/figures.h"
#include "analysis/quality.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>

#define TOLERATED_SMEAR 0.1
#define NO_SAMPLE "no sample covers it"

struct subject {
    const struct node *node;
    const struct region *region;
    double seconds;
    bool is_brief;
    double node_share;   /* Its rank's part of what the node's ranks have in common. */
    bool is_out_of_step; /* The node's other ranks spend much more or less time in it. */
};

static struct figure marked(const struct node *node, struct figure figure)
{
    figure = quality_of_sampled(node, figure);
    return figure_known(figure) ? quality_of_sensor(node, "marks", TROUBLE_LATE_MARKS, figure) : figure;
}

/* For a name that came after the first 256. `kind` is that of its record. */
static struct figure of_name(const struct node *node, const char *kind, const char *entity, struct figure figure)
{
    figure = marked(node, figure);
    return json_true_at(records_get(node->records, kind, entity), "lacks_calls")
               ? figure_label(figure, QUALITY_PARTIAL,
                              "the job marked so many names that some of this one's calls may be lost")
               : figure;
}

static double amount_of(const struct subject *subject, const struct series *series)
{
    const struct portion *portion = region_portion(&subject->node->regions, subject->region, series);
    return portion ? portion->amount : 0;
}

static bool is_part(enum metric_id metric)
{
    return metric == METRIC_CPU_ENERGY || metric == METRIC_DRAM_ENERGY || metric == METRIC_GPU_ENERGY;
}

/* The region's share of what the meters showed, or of the GPUs' alone. */
static double energy_share(const struct subject *subject, bool gpus_only)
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

static struct figure sampled(const struct subject *subject, struct figure source, double value)
{
    const char *entity = subject->region->seconds->entity;
    double unsampled =
        fmax(json_number_at(records_get(subject->node->records, RECORD_REGION, entity), "unsampled_seconds"), 0);
    if (unsampled > TOLERATED_SMEAR * subject->seconds)
        return figure_unavailable("the job marked so many names that samples followed this one only later");
    struct figure figure = of_name(subject->node, RECORD_REGION, entity, figure_derive(source, value));
    if (subject->is_brief)
        figure = figure_label(figure, QUALITY_ESTIMATED, "its calls are shorter than the sampling interval");
    if (subject->region->smeared_seconds + unsampled > TOLERATED_SMEAR * subject->seconds)
        figure = figure_label(figure, QUALITY_ESTIMATED, "its calls last only a few sampling intervals");
    return figure;
}

/* The region's share of the job's own part of the GPUs' meters, or of the CPUs' or the node's. NAN without any. */
static double own_share(const struct subject *subject, bool of_gpus)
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
static double job_joules(const struct subject *subject, const struct energy_parts *job, double cpu_share)
{
    /* Under a node's meter alone, all but the GPUs was shared out by CPU time. */
    double gpu = fmax(job->gpu.value, 0),
           cpu = fmax(figure_known(job->cpu) ? job->cpu.value : job->total.value - gpu, 0);
    double rest = fmax(job->total.value - cpu - gpu, 0);
    double of_cpus = own_share(subject, false), of_gpus = own_share(subject, true);
    return (cpu > 0 ? cpu * (isnan(of_cpus) ? cpu_share : of_cpus) : 0) +
           gpu * (isnan(of_gpus) ? energy_share(subject, true) : of_gpus) +
           rest * fmin(subject->seconds / subject->node->seconds, 1);
}

static struct figure gpu_percent(const struct subject *subject)
{
    double amount = 0, seconds = 0;
    void *cursor = NULL;
    const json_t *record;
    bool has_gpu = false;
    for (const char *uuid; (uuid = gpu_next(subject->node, &cursor, &record));) {
        const struct series *use = node_series(subject->node, METRIC_GPU_UTILIZATION, uuid);
        const struct portion *portion = region_portion(&subject->node->regions, subject->region, use);
        amount += portion ? portion->amount : 0;
        seconds += portion ? portion->seconds : 0;
        has_gpu = true;
    }
    struct figure percent = figure_or(seconds > 0 ? amount / seconds : NAN, has_gpu ? NO_SAMPLE : "there is no GPU");
    return sampled(subject, percent, percent.value);
}

static struct figure peak_memory(const struct subject *subject)
{
    const struct series *memory = node_series(subject->node, node_metric_for(subject->node, METRIC_JOB_MEMORY), NULL);
    const struct portion *portion = region_portion(&subject->node->regions, subject->region, memory);
    if (!portion)
        return figure_unavailable(NO_SAMPLE);
    struct figure peak = sampled(subject, figure_measured(0), portion->peak > 0 ? portion->peak : portion->nearby_peak);
    return portion->peak > 0
               ? peak
               : figure_label(peak, QUALITY_ESTIMATED, "it comes from the samples that followed the region");
}

/* A meter cannot tell ranks apart, so each gets an even part of it while it is in the region. No joule counts twice. */
static struct figure split(const struct subject *subject, struct figure source, double joules)
{
    struct figure part = sampled(subject, source, joules * subject->node_share);
    return subject->is_out_of_step
               ? figure_label(part, QUALITY_ESTIMATED,
                              "a node's energy is split evenly among its ranks, which were not all in the region")
               : part;
}

static struct figure time_of(const struct node *node, const struct region *region)
{
    struct figure time =
        of_name(node, RECORD_REGION, region->seconds->entity, figure_measured(series_total(region->seconds)));
    if (series_total(node_series(node, METRIC_REGION_NEVER_CLOSED, region->seconds->entity)) > 0)
        time = figure_label(time, QUALITY_ESTIMATED,
                            "a call that was never ended counts until its process or the recording ended");
    return time;
}

static struct figure calls_of(const struct node *node, const struct region *region)
{
    const char *entity = region->seconds->entity;
    return of_name(node, RECORD_REGION, entity,
                   figure_measured(series_total(node_series(node, METRIC_REGION_CALLS, entity))));
}

static struct region_row row_of(const struct subject *subject, const struct job_figures *job,
                                const struct energy *energy)
{
    const struct node *node = subject->node;
    const struct region *region = subject->region;
    struct region_row row = {(char *)entity_name(region->seconds->entity), .ranks = 1,
                             .rank_seconds = subject->seconds};
    struct figure *of = row.of;
    double cpu_seconds =
        region->rank && node->regions.ranks.items[region->rank - 1].series->count ? region->cpu_seconds : NAN;
    double cpu_share = cpu_seconds / node_total(node, METRIC_JOB_CPU) / subject->node_share;
    of[REGION_CALLS] = calls_of(node, region);
    of[REGION_SECONDS] = time_of(node, region);
    of[REGION_JOULES] =
        split(subject, energy->metered.total, energy->metered.total.value * energy_share(subject, false));
    of[REGION_JOB_JOULES] = split(subject, energy->job.total, job_joules(subject, &energy->job, cpu_share));
    of[REGION_CPU_SECONDS] = sampled(subject, job->of[JOB_CPU_SECONDS], cpu_seconds);
    of[REGION_GPU_PERCENT] = gpu_percent(subject);
    of[REGION_GPU_PERCENT].value *= subject->seconds;
    row.gpu_seconds = figure_known(of[REGION_GPU_PERCENT]) ? subject->seconds : 0;
    of[REGION_PEAK_MEMORY] = peak_memory(subject);
    of[REGION_NEVER_CLOSED] =
        figure_measured(series_total(node_series(node, METRIC_REGION_NEVER_CLOSED, region->seconds->entity)));
    for (int i = 0; i <= REGION_CORES - REGION_WATTS; i++)
        of[REGION_WATTS + i] = figure_derive(of[REGION_JOULES + i], of[REGION_JOULES + i].value / subject->seconds);
    return row;
}

/* By the regions' names. */
static json_t *seconds_on_all_ranks(const struct node *node)
{
    json_t *totals = json_object();
    ARRAY_EACH (region, node->regions.all) {
        const char *name = entity_name(region->seconds->entity);
        double seconds = json_real_value(json_object_get(totals, name)) + region->seconds->last_value;
        json_object_set_new_nocheck(totals, name, json_real(seconds));
    }
    return totals;
}

void region_rows_of_node(struct region_rows *rows, const struct node *node, const struct ranks *ranks,
                         const struct job_figures *job, const struct energy *energy)
{
    json_t *totals = seconds_on_all_ranks(node);
    ARRAY_EACH (region, node->regions.all) {
        if (!region->seconds->count)
            continue;
        double seconds = series_total(region->seconds), share = 1 / (double)ranks->count;
        double mean = share * json_real_value(json_object_get(totals, entity_name(region->seconds->entity)));
        struct subject subject = {
            node,    region,
            seconds, !(seconds / calls_of(node, region).value >= region->weighted_interval / seconds),
            share,   fabs(seconds - mean) > TOLERATED_SMEAR * seconds};
        struct region_row row = row_of(&subject, job, energy);
        region_rows_add(rows, &row, true);
    }
    json_decref(totals);
}

void region_figures_put_rank(struct section section, const struct node *node, const struct rank *rank)
{
    json_child_array(section.object, "regions");
    ARRAY_EACH (region, node->regions.all) {
        if (!region->seconds->count || !rank_owns(rank, region->seconds->entity))
            continue;
        struct section entry = section_append(section, "regions");
        json_put_text(entry.object, "name", entity_name(region->seconds->entity));
        section_put(entry, "calls", calls_of(node, region));
        section_put(entry, "seconds", time_of(node, region));
    }
}

void count_rows_of_node(struct region_rows *rows, const struct node *node)
{
    size_t cursor = 0;
    for (const struct series *work; (work = node_next_series(node, METRIC_WORK, &cursor));)
        region_rows_add(rows,
                        &(struct region_row){(char *)entity_name(work->entity),
                                             {[REGION_CALLS] = of_name(node, RECORD_COUNT, work->entity,
                                                                       figure_measured(series_total(work)))}},
                        true);
}
