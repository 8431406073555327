#include "analysis/region_figures.h"

#include "analysis/gpu_figures.h"
#include "analysis/trust.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>

#define TOLERATED_SMEAR 0.1
#define NO_SAMPLE "no sample covers it"

struct subject {
    const struct node *node;
    const struct region *region;
    double seconds;
    bool is_brief;
};

static struct figure marked(const struct node *node, struct figure figure)
{
    figure = trust_sampled(node, figure);
    return figure_known(figure) ? trust_sensor(node, "marks", TROUBLE_LATE_MARKS, figure) : figure;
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
    struct figure figure = marked(subject->node, figure_derive(source, value));
    if (subject->is_brief)
        figure = figure_label(figure, QUALITY_ESTIMATED, "its calls are shorter than the sampling interval");
    if (subject->region->smeared_seconds > TOLERATED_SMEAR * subject->seconds)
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
    const struct series *memory = node_series(subject->node, METRIC_JOB_MEMORY, NULL);
    const struct portion *portion = region_portion(&subject->node->regions, subject->region, memory);
    if (!portion)
        return figure_unavailable(NO_SAMPLE);
    struct figure peak = sampled(subject, figure_measured(0), portion->peak > 0 ? portion->peak : portion->nearby_peak);
    return portion->peak > 0
               ? peak
               : figure_label(peak, QUALITY_ESTIMATED, "it comes from the samples that followed the region");
}

static struct section entry_named(struct section root, const char *list, const char *name, bool *is_new)
{
    json_t *entries = json_child_array(root.object, list), *entry;
    size_t index;
    *is_new = false;
    json_array_foreach (entries, index, entry)
        if (text_equal(json_text_at(entry, "name", NULL), name))
            return section_at(root, list, index);
    struct section section = section_append(root, list);
    json_put_text(section.object, "name", name);
    *is_new = true;
    return section;
}

static void join(struct section section, bool is_new, const char *key, struct figure figure,
                 struct figure (*combine)(struct figure, struct figure))
{
    section_put(section, key,
                is_new ? figure : combine(summary_figure(section.summary, "%s/%s", section.pointer, key), figure));
}

static void add_region(struct section root, const struct node *node, const struct region *region,
                       const struct job_figures *job, const struct energy *energy)
{
    const char *entity = region->seconds->entity;
    double calls = series_total(node_series(node, METRIC_REGION_CALLS, entity)),
           seconds = series_total(region->seconds);
    double never_closed = series_total(node_series(node, METRIC_REGION_NEVER_CLOSED, entity));
    struct subject subject = {node, region, seconds, !(seconds / calls >= region->weighted_interval / seconds)};
    const struct series *job_cpu = node_series(node, METRIC_JOB_CPU, NULL);
    double cpu_seconds = job_cpu ? amount_of(&subject, job_cpu) : NAN;
    struct figure time = marked(node, figure_measured(seconds));
    if (never_closed > 0)
        time = figure_label(time, QUALITY_ESTIMATED,
                            "a call that was never ended counts until its process or the recording ended");

    bool is_new;
    struct section section = entry_named(root, "regions", entity_name(entity), &is_new);
    join(section, is_new, "calls", marked(node, figure_measured(calls)), figure_add);
    join(section, is_new, "seconds", time, figure_larger);
    join(section, is_new, "joules",
         sampled(&subject, energy->metered.total, energy->metered.total.value * energy_share(&subject, false)),
         figure_add);
    join(section, is_new, "job_joules",
         sampled(&subject, energy->job.total, job_joules(&subject, &energy->job, cpu_seconds / series_total(job_cpu))),
         figure_add);
    join(section, is_new, "cpu_seconds", sampled(&subject, job->of[JOB_CPU_SECONDS], cpu_seconds), figure_add);
    join(section, is_new, "mean_gpu_percent", gpu_percent(&subject), figure_larger);
    join(section, is_new, "peak_memory_bytes", peak_memory(&subject), figure_add);
    join(section, is_new, "never_closed_calls", figure_measured(never_closed), figure_add);

    seconds = json_number_at(section.object, "seconds");
    static const char *const rates[][2] = {
        {"mean_watts", "joules"}, {"mean_job_watts", "job_joules"}, {"mean_cores", "cpu_seconds"}};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct figure total = summary_figure(root.summary, "%s/%s", section.pointer, rates[i][1]);
        section_put(section, rates[i][0], figure_derive(total, total.value / seconds));
    }
}

static int longest_first(const void *a, const void *b)
{
    const struct series *left = (*(const struct region *const *)a)->seconds,
                        *right = (*(const struct region *const *)b)->seconds;
    return (left->last_value < right->last_value) - (left->last_value > right->last_value);
}

void region_figures_add(struct section root, const struct node *node, const struct job_figures *job,
                        const struct energy *energy)
{
    ARRAY(const struct region *) order = {0};
    ARRAY_EACH (region, node->regions.all)
        if (region->seconds->count)
            *ARRAY_PUSH(order) = region;
    if (order.count)
        qsort((void *)order.items, order.count, sizeof(*order.items), longest_first);
    ARRAY_EACH (region, order)
        add_region(root, node, *region, job, energy);
    free((void *)order.items);
}

void count_figures_put(struct section root, const struct run *run)
{
    ARRAY_EACH (node, run->nodes) {
        size_t cursor = 0;
        bool is_new;
        for (const struct series *work; (work = node_next_series(node, METRIC_WORK, &cursor));) {
            struct section section = entry_named(root, "counts", entity_name(work->entity), &is_new);
            join(section, is_new, "total", marked(node, figure_measured(series_total(work))), figure_add);
        }
    }
    count_rates_put(root);
}

void count_rates_put(struct section root)
{
    const json_t *counts = json_object_get(root.object, "counts");
    struct figure metered = summary_figure(root.summary, "/energy/metered/joules"),
                  own = summary_figure(root.summary, "/energy/job/joules");
    for (size_t i = 0; i < json_array_size(counts); i++) {
        struct section section = section_at(root, "counts", i);
        struct figure total = summary_figure(root.summary, "%s/total", section.pointer);
        section_put(section, "per_second",
                    figure_derive(total, total.value / json_number_at(root.summary, "run/wall_seconds")));
        section_put(
            section, "joules_per_unit",
            figure_label(figure_derive(metered, metered.value / total.value), total.quality, "%s", total.reason));
        section_put(section, "job_joules_per_unit",
                    figure_label(figure_derive(own, own.value / total.value), total.quality, "%s", total.reason));
    }
}
