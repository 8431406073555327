#include "analysis/stated_figures.h"

#include "analysis/run_facts.h"
#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define NO_GPU_COUNT "the file does not say how many GPUs there were"

static size_t gpu_count(const struct node *node)
{
    return node->records.of.gpu.count;
}

void stated_energy(struct summary_energy *energy, struct energy_times *times, const struct node *node)
{
    const struct stated_totals *totals = node->totals;
    energy->metered.joules = totals->all;
    energy->metered.cpu_joules = totals->cpu;
    energy->metered.dram_joules = totals->dram;
    energy->metered.gpu_joules = totals->gpu;
    energy_figures_copy(&energy->job, &energy->metered);
    if (totals->gpu.value != 0)
        energy->job.gpu_joules = figure_label(totals->gpu, QUALITY_ESTIMATED, "%s", totals->scope);
    *times =
        (struct energy_times){node->seconds, node->seconds, node->seconds, (double)gpu_count(node) * node->seconds};
}

static struct figure mean_watts(const struct stated_totals *totals, struct figure joules)
{
    if (totals->seconds.quality != QUALITY_MEASURED)
        return figure_unavailable("%s", figure_reason(totals->seconds));
    return figure_derive(joules, joules.value / totals->seconds.value);
}

/* A doubtful time puts the power in doubt. It does the same to the price of GPUs, as does their unknown number. */
static void qualify_rates(struct energy_figures *figures, const struct node *node, bool prices_gpus)
{
    figures->mean_watts = mean_watts(node->totals, node->totals->all);
    if (prices_gpus && node->totals->lacks_gpu_count)
        figures->cost = figure_label(figures->cost, QUALITY_PARTIAL, NO_GPU_COUNT);
    if (prices_gpus && gpu_count(node))
        figures->cost = figure_no_better_than(figures->cost, node->totals->seconds);
}

void stated_figures_finish(struct summary *summary, const struct node *node)
{
    const struct stated_totals *totals = node->totals;
    struct summary_node *entry = summary->nodes.items;
    struct energy_figures *energies[] = {&summary->energy.job, &summary->energy.metered, &entry->energy.job,
                                         &entry->energy.metered};
    for (size_t i = 0; i < COUNT_OF(energies); i++)
        qualify_rates(energies[i], node, summary->run.factors.gpu_hour_price > 0);
    summary->run.wall_seconds = entry->wall_seconds = totals->seconds;
    summary->gpus_caveat = totals->lacks_gpu_count ? caveat_new(QUALITY_PARTIAL, NO_GPU_COUNT) : (struct caveat){0};
    text_set(&summary->verdict, "No diagnosis: the file holds totals, and no samples.");
    if (summary->gpus.count != 1)
        return;
    struct summary_gpu *gpu = summary->gpus.items;
    gpu->joules = totals->gpu;
    gpu->mean_watts = mean_watts(totals, totals->gpu);
    if (!isnan(totals->gpu_percent))
        gpu->mean_utilization_percent = figure_measured(totals->gpu_percent);
}

void stated_fill_brief_summary(struct summary *summary, const struct run *run, const struct settings *settings)
{
    const struct node *node = run->nodes.items;
    struct factors factors = factors_choose(run, settings);
    summary_free(summary);
    summary->schema = SUMMARY_SCHEMA;
    run_facts_identify(&summary->run, node, &factors);
    text_set(&summary->run.started, isnan(node->started_unix) ? NULL : clock_format(node->started_unix).text);
    summary->run.state = node->state;
    summary->job.cpu_seconds = figure_unavailable("the file does not have it");
    host_record_copy(&summary_node_init(ARRAY_PUSH(summary->nodes))->system, RECORD_ONLY(&node->records, host));
    ARRAY_EACH (gpu, node->records.of.gpu)
        text_set(&summary_gpu_init(ARRAY_PUSH(summary->gpus))->name, gpu->name);
    struct energy_times times;
    stated_energy(&summary->energy, &times, node);
    energy_derive(&summary->energy, &times, &factors, node->seconds);
    stated_figures_finish(summary, node);
    object_round(summary_type(), summary);
}
