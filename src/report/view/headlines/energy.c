/* The headlines about energy, CO2 and cost. */
#include "analysis/factor_words.h"
#include "analysis/factors.h"
#include "analysis/rules/rule.h"
#include "report/field_words.h"
#include "report/view/facts.h"
#include "report/view/headlines/parts.h"

#include <math.h>

/* An estimate below this is of a job that did next to nothing. */
#define NOTABLE_JOULES 1.0

static bool meters_say_something(const struct summary *summary)
{
    const struct energy_figures *metered = &summary->energy.metered;
    const struct summary_finding *unused = summary_finding_of(summary, RULE_GPU_UNUSED);
    /* What an unused GPU drew concerns the job only if the job held it. */
    bool is_of_others = job_used_none_of_the_gpus(summary) && !(unused && unused->severity > SEVERITY_INFO);
    return figure_known(metered->joules) && !(energy_is_of_gpus_alone(metered) && is_of_others);
}

static void append_energy(struct headline *line, const struct summary *summary, const struct energy_figures *energy,
                          const char *scope)
{
    /* Where only the GPUs have meters, saying so is clearer than calling the total partial. */
    bool only_gpus = energy_is_of_gpus_alone(energy);
    double largest = fmax(summary->energy.metered.joules.value, summary->energy.job.joules.value);
    buffer_printf(&line->text, "%s (%s%s)%s, about %s of CO2",
                  format_beside(SCALE_ENERGY, headline_show(line, only_gpus ? energy->gpu_joules : energy->joules),
                                meters_say_something(summary) ? largest : 0)
                      .text,
                  format_power(energy->mean_watts.value).text, mean_power_qualifier(summary, energy),
                  only_gpus ? " on the GPUs" : scope, format_mass(energy->co2_grams.value).text);
    if (figure_known(energy->cost))
        buffer_printf(&line->text, ", cost %s",
                      unit_quantity(UNIT_MONEY, energy->cost.value, summary->run.factors.price_unit).text);
}

static const char *scope_of_meters(const struct summary *summary)
{
    const struct summary_machine *machine = &summary_first_node(summary)->machine;
    if (!summary->run.source || !figure_known(machine->module_joules))
        return " with any neighbours";
    return figure_known(machine->node_joules) ? " for the module and its carrier board" : " for the whole module";
}

void headlines_add_energy(struct headlines *lines, const struct summary *summary)
{
    const struct summary_energy *energy = &summary->energy;
    bool has_job = figure_known(energy->job.joules), has_meters = figure_known(energy->metered.joules);
    bool has_own_factors = factors_any_was_set(summary), shows_meters = meters_say_something(summary);
    if (has_job && !summary->run.source) {
        bool is_estimated = energy->job.joules.quality == QUALITY_ESTIMATED;
        bool is_trifling = energy->job.joules.value < NOTABLE_JOULES && !shows_meters && !has_own_factors;
        struct headline *line = headlines_add(lines, "Energy", is_trifling ? DROP_ALWAYS : DROP_NEVER);
        append_energy(line, summary, &energy->job, has_meters ? " for this job" : "");
        line->has_routine_reason = is_estimated;
    }
    if (has_meters)
        append_energy(headlines_add(lines, "Metered", shows_meters ? DROP_METERED : DROP_ALWAYS), summary,
                      &energy->metered, scope_of_meters(summary));
    if ((has_job || has_meters) && !isnan(summary->run.factors.pue))
        factors_append_briefly(&headlines_add(lines, "Factors", has_own_factors ? DROP_FACTORS : DROP_ALWAYS)->text,
                               summary);
}
