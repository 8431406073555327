/* The headlines about energy, CO2 and cost. */
#include "analysis/factor_words.h"
#include "report/field_words.h"
#include "report/view/facts.h"
#include "report/view/headlines/parts.h"

#include <math.h>

static void append_energy(struct headline *line, const struct summary *summary, const struct energy_figures *energy,
                          const char *scope)
{
    /* Where only the GPUs have meters, saying so is clearer than calling the total partial. */
    bool only_gpus = energy_is_of_gpus_alone(energy);
    buffer_printf(&line->text, "%s (%s%s)%s, about %s of CO2",
                  format_energy(headline_show(line, only_gpus ? energy->gpu_joules : energy->joules)).text,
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
    if (has_job && !summary->run.source)
        append_energy(headlines_add(lines, "Energy", DROP_NEVER), summary, &energy->job,
                      has_meters ? " for this job" : "");
    if (has_meters)
        append_energy(headlines_add(lines, "Metered", DROP_METERED), summary, &energy->metered,
                      scope_of_meters(summary));
    if ((has_job || has_meters) && !isnan(summary->run.factors.pue))
        factors_append_briefly(&headlines_add(lines, "Factors", DROP_FACTORS)->text, summary);
}
