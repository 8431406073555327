/* Writes a diagnosis into the summary: the findings with their gains, the bottleneck, and the verdict. */
#include "analysis/diagnosis.h"
#include "analysis/gpu/totals.h"
#include "analysis/ranking.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define SATURATED_PERCENT 75
#define MOST_OF_RUN 0.5

static enum resource bottleneck_of(const struct diagnosis *diagnosis)
{
    ARRAY_EACH (finding, diagnosis->findings)
        if (finding->severity > SEVERITY_INFO && finding->rule->resource != RESOURCE_NONE)
            return finding->rule->resource;
    if (diagnosis->steady_gpu_percent >= SATURATED_PERCENT)
        return RESOURCE_GPU;
    if (diagnosis->gpu_doubt != GPU_IS_CLEAR)
        return RESOURCE_NONE;
    return fmax(diagnosis->steady_cpu_percent, diagnosis->steady_busiest_thread) >= SATURATED_PERCENT ? RESOURCE_CPU
                                                                                                      : RESOURCE_NONE;
}

/* The caller frees the sentence. */
static char *verdict_of(const struct diagnosis *diagnosis)
{
    const struct finding *first = diagnosis->findings.items;
    struct quantity gpu = format_percent(diagnosis->steady_gpu_percent);
    /* Each moment counts with the busiest GPU of a node, so the figure can exceed every GPU's own mean. */
    const char *several = diagnosis->working_gpus <= 1                     ? NULL
                          : diagnosis->gpu_nodes <= 1                      ? "the busiest GPU at each moment"
                          : diagnosis->working_gpus > diagnosis->gpu_nodes ? "a node's busiest GPU on average"
                                                                           : "the average GPU";
    if (diagnosis->findings.count && first->severity > SEVERITY_INFO)
        return xstrdup(text_or(first->verdict, first->rule->verdict));
    if (diagnosis->why_unjudged)
        return xformat("No diagnosis: %s.", diagnosis->why_unjudged);
    if (diagnosis->steady_gpu_percent >= SATURATED_PERCENT && diagnosis->gpu_doubt == GPU_CODES_VIDEO)
        return xformat("The GPU set the pace: its busiest engine was %s busy during the steady work, with encoding "
                       "or decoding under way.",
                       gpu.text);
    if (diagnosis->steady_gpu_percent >= SATURATED_PERCENT)
        return xformat("The GPU set the pace: %s was %s busy during the steady work.", several ? several : "it",
                       gpu.text);
    if (diagnosis->gpu_doubt == GPU_CODES_VIDEO)
        return xstrdup("The GPU encoded or decoded, and one of its engines for that may have set the pace.");
    if (diagnosis->gpu_doubt == GPU_IS_UNREAD)
        return xstrdup("No diagnosis: the readings do not show how busy the GPU was.");
    if (diagnosis->steady_gpu_percent >= 0 && isnan(diagnosis->steady_cpu_percent))
        return xformat("During the steady work %s was only %s busy. To learn why, record the job with jobmeter run.",
                       several ? several : "the GPU", gpu.text);
    if (diagnosis->steady_gpu_percent >= 0)
        return xformat("During the steady work %s was only %s busy, and no recorded resource explains it.",
                       several ? several : "the GPU", gpu.text);
    ARRAY_EACH (finding, diagnosis->findings)
        if (finding->rule->id == RULE_LONG_WAIT && finding->priority >= MOST_OF_RUN)
            return xformat("The job mostly waited for %s.", wait_kind_choices()->items[finding->wait.kind].label);
    if (diagnosis->steady_cpu_percent >= SATURATED_PERCENT)
        return xstrdup("The CPU set the pace: the job kept its cores busy.");
    if (diagnosis->steady_busiest_thread >= SATURATED_PERCENT)
        return xstrdup("The job's busiest thread set the pace.");
    if (isnan(diagnosis->steady_cpu_percent))
        return xstrdup("No diagnosis: the readings do not show how busy anything was.");
    return xstrdup("No recorded resource was near its limit.");
}

/* What the meters showed in the finding's span bounds what a shorter run would save. Without meters, the model does. */
static void put_gains(struct summary_finding *entry, const struct finding *finding, const struct series *watts,
                      const struct summary *summary)
{
    /* A shorter run does not save what others spend on a shared card. */
    bool is_shared = GPU_TOTALS(summary, others_mean_utilization_percent).largest.value > GPU_IDLE_PERCENT;
    const struct energy_figures *energy =
        figure_known(summary->energy.metered.joules) && !is_shared ? &summary->energy.metered : &summary->energy.job;
    double share = finding->most_gain / summary->run.wall_seconds.value;
    double in_span = fmax(series_between(watts, finding->from, finding->to).mean, 0);
    in_span *= finding->power_share > 0 ? finding->power_share : 1;
    struct stats overall = series_between(watts, 0, summary->run.wall_seconds.value);
    double energy_share =
        fmin(overall.mean > 0 ? finding->most_gain * in_span / (overall.mean * overall.seconds) : share, 1);
    entry->max_gain_seconds = finding->most_gain;
    if (energy->joules.quality == QUALITY_SUSPECT || isnan(share))
        return;
    entry->max_gain_joules = energy_share * energy->joules.value;
    entry->max_gain_cost = fmax(share, energy_share) * energy->cost.value;
}

/* Every node gets the same request, so advice to ask for less must hold on all, and after a whole run. */
static void drop_local_savings(struct diagnosis *diagnosis, const struct summary *summary)
{
    size_t kept = 0, nodes = summary->nodes.count;
    bool is_whole = summary->run.exit_code == 0 && diagnosis->judged_nodes == nodes;
    ARRAY_EACH (finding, diagnosis->findings) {
        size_t needed = !finding->rule->asks_for_less       ? 0
                        : rule_is_about_gpus(finding->rule) ? diagnosis->gpu_nodes
                                                            : nodes;
        if (!needed || summary->run.world_size <= 1 || (is_whole && finding->hosts.count >= needed))
            diagnosis->findings.items[kept++] = *finding;
        else
            finding_free(finding);
    }
    diagnosis->findings.count = kept;
}

static void put_sentences(struct summary_finding *entry, const struct finding *finding, size_t nodes)
{
    struct buffer text = {0};
    /* A rule of the whole run names its nodes itself. */
    size_t hosts = nodes > 1 && !finding->rule->check_run ? finding->hosts.count : 0;
    buffer_add(&text, finding->summary);
    if (finding->evidence.region)
        buffer_printf(&text, " That is the region \"%s\".", finding->evidence.region);
    if (hosts == 1)
        buffer_printf(&text, " This was on %s.", finding->hosts.items[0]);
    else if (hosts > 1)
        buffer_printf(&text, " This was on %s, the %s of %s%zu nodes.", finding->hosts.items[0],
                      hosts == 2 ? "worse" : "worst",
                      hosts < nodes ? ""
                      : hosts == 2  ? "the "
                                    : "all ",
                      hosts);
    text_set(&entry->summary, buffer_text(&text));
    buffer_free(&text);
}

static void put_finding(struct summary *summary, const struct finding *finding, const struct series *watts)
{
    struct summary_finding *entry = summary_finding_init(ARRAY_PUSH(summary->findings));
    text_set(&entry->id, finding->rule->name);
    entry->severity = finding->severity;
    put_sentences(entry, finding, summary->nodes.count);
    evidence_copy(&entry->evidence, &finding->evidence);
    entry->code.exists = true;
    ARRAY_EACH (code, finding->code)
        summary_code_copy(ARRAY_PUSH(entry->code), code);
    finding_wait_copy(&entry->wait, &finding->wait);
    entry->waiters.exists = finding->waiters.count > 0;
    ARRAY_EACH (waiter, finding->waiters)
        finding_waiter_copy(ARRAY_PUSH(entry->waiters), waiter);
    entry->likely_gain_seconds = finding->likely_gain > finding->most_gain ? finding->most_gain : finding->likely_gain;
    text_set(&entry->advice, finding->advice);
    entry->start_seconds = finding->from;
    entry->end_seconds = finding->to;
    name_list_extend(&entry->hosts, &finding->hosts);
    put_gains(entry, finding, watts, summary);
    object_round(summary_finding_type(), entry);
}

void diagnosis_finish(struct diagnosis *diagnosis, const struct series *watts, struct summary *summary)
{
    drop_local_savings(diagnosis, summary);
    findings_rank(&diagnosis->findings);
    /* A comparison knows a run that was not judged by its empty list of phases. */
    summary->phases.exists = true;
    ARRAY_EACH (phase, diagnosis->phases)
        object_round(summary_phase_type(), summary_phase_copy(ARRAY_PUSH(summary->phases), phase));
    ARRAY_EACH (finding, diagnosis->findings)
        put_finding(summary, finding, watts);
    free(summary->verdict);
    summary->verdict = verdict_of(diagnosis);
    struct summary_utilization *use = &summary->resource_utilization;
    use->primary_bottleneck = bottleneck_of(diagnosis);
    if (diagnosis->why_unjudged && use->primary_bottleneck == RESOURCE_NONE)
        use->primary_bottleneck_caveat = caveat_new(QUALITY_PARTIAL, diagnosis->why_unjudged);
}
