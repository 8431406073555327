#include "analysis/stated_figures.h"

#include "base/clock.h"
#include "base/json.h"
#include "model/summary_json.h"

#include <math.h>

#define NO_GPU_COUNT "the file does not say how many GPUs there were"

static size_t gpu_count(const struct node *node)
{
    return json_object_size(records_of(node->records, RECORD_GPU));
}

static struct figure as_own(const struct stated_totals *totals, struct figure joules)
{
    return joules.value == 0 ? joules : figure_label(joules, QUALITY_ESTIMATED, "%s", totals->scope);
}

void stated_energy(const struct node *node, struct energy *energy)
{
    const struct stated_totals *totals = node->totals;
    *energy = (struct energy){
        .metered = {totals->cpu, totals->dram, totals->gpu, totals->all, node->seconds},
        .job = {totals->cpu, totals->dram, as_own(totals, totals->gpu), totals->all, node->seconds},
        .node_seconds = node->seconds,
        .gpu_seconds = (double)gpu_count(node) * node->seconds,
    };
}

static struct figure mean_watts(const struct stated_totals *totals, struct figure joules)
{
    if (totals->seconds.quality != QUALITY_MEASURED)
        return figure_unavailable("%s", figure_reason(totals->seconds));
    return figure_derive(joules, joules.value / totals->seconds.value);
}

/* What the time leaves in doubt, and what a price for GPUs needs. */
static void put_rates(struct section energy, const struct node *node, const char *kind)
{
    struct section section = section_child(energy, kind);
    section_put(section, "mean_watts", mean_watts(node->totals, node->totals->all));
    if (!(json_number_at(section.summary, "run/factors/gpu_hour_price") > 0))
        return;
    struct figure cost = summary_figure(section.summary, "%s/cost", section.pointer);
    if (node->totals->lacks_gpu_count)
        cost = figure_label(cost, QUALITY_PARTIAL, NO_GPU_COUNT);
    if (gpu_count(node))
        cost = figure_label(cost, node->totals->seconds.quality, "%s", figure_reason(node->totals->seconds));
    section_put(section, "cost", cost);
}

static void put_run_wide(struct section root, const struct node *node)
{
    section_put(section_child(root, "run"), "wall_seconds", node->totals->seconds);
    put_rates(section_child(root, "energy"), node, "job");
    section_qualify(root, "gpus", node->totals->lacks_gpu_count ? QUALITY_PARTIAL : QUALITY_MEASURED, NO_GPU_COUNT);
}

void stated_figures_put(json_t *summary, const struct node *node)
{
    const struct stated_totals *totals = node->totals;
    struct section root = section_root(summary), entry = section_at(root, "nodes", 0);
    put_run_wide(root, node);
    put_rates(section_child(root, "energy"), node, "metered");
    put_rates(section_child(entry, "energy"), node, "job");
    put_rates(section_child(entry, "energy"), node, "metered");
    section_put(entry, "wall_seconds", totals->seconds);
    json_put_text(summary, "verdict", "No diagnosis: the file holds totals, and no samples.");
    if (gpu_count(node) != 1)
        return;
    struct section gpu = section_at(root, "gpus", 0);
    section_put(gpu, "joules", totals->gpu);
    section_put(gpu, "mean_watts", mean_watts(totals, totals->gpu));
    if (!isnan(totals->gpu_percent))
        section_put(gpu, "mean_utilization_percent", figure_measured(totals->gpu_percent));
}

static void put_brief_run(json_t *entry, const struct node *node, const struct factors *factors)
{
    const json_t *about = records_get(node->records, RECORD_RUN, "");
    json_object_set(entry, "name", json_object_get(about, "name"));
    json_object_set(entry, "id", json_object_get(about, "run_id"));
    json_object_set(entry, "mode", json_object_get(about, "mode"));
    json_object_set(entry, "tags", json_at(about, "settings/tag"));
    json_put_text(entry, "started", isnan(node->started_unix) ? NULL : clock_format(node->started_unix).text);
    json_put_text(entry, "state", run_state_name(node->state));
    json_put_text(entry, "source", node->source);
    json_put(entry, "factors", factors_json(factors));
}

void old_stated_fill_brief_summary(json_t *summary, const struct run *run, const struct settings *settings)
{
    const struct node *node = run->nodes.items;
    struct factors factors = factors_choose(run, settings);
    struct section root = section_root(summary);
    put_brief_run(json_child_object(summary, "run"), node, &factors);
    if (!json_object_get(summary, "nodes"))
        section_append(root, "nodes");
    json_object_set(json_at(summary, "nodes/0"), "system", records_get(node->records, RECORD_HOST, ""));
    const char *key;
    json_t *gpus = json_child_array(summary, "gpus"), *gpu;
    json_array_clear(gpus);
    json_object_foreach (records_of(node->records, RECORD_GPU), key, gpu)
        json_array_append(gpus, gpu);
    struct energy energy;
    stated_energy(node, &energy);
    energy_put_job(section_child(root, "energy"), &energy, &factors, node->seconds);
    section_put(section_child(root, "job"), "cpu_seconds", figure_unavailable("the file does not have it"));
    put_run_wide(root, node);
}

/* BRIDGE */
void stated_fill_brief_summary(struct summary *summary, const struct run *run, const struct settings *settings)
{
    json_t *json = json_object();
    old_stated_fill_brief_summary(json, run, settings);
    struct summary *filled = summary_from_json(json);
    summary_free(summary);
    *summary = *filled;
    free(filled);
    json_decref(json);
}
