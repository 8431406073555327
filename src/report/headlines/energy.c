/* The headlines about energy, CO2 and cost. */
#include "analysis/factor_words.h"
#include "analysis/gpu/checks.h"
#include "analysis/gpu/totals.h"
#include "base/json.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/headlines/parts.h"

#include <math.h>

/* Less than this is rounding, or a step of an energy counter. */
#define NOTABLE_SHARE 0.01

static bool is_of_gpus_alone(const json_t *summary, const char *kind)
{
    return summary_figure(summary, "/energy/%s/gpu_joules", kind).value ==
               summary_figure(summary, "/energy/%s/joules", kind).value &&
           !figure_known(summary_figure(summary, "/energy/%s/cpu_joules", kind));
}

static double measured_seconds(const json_t *summary, const char *kind)
{
    return summary_figure(summary, "/energy/%s/joules", kind).value /
           summary_figure(summary, "/energy/%s/mean_watts", kind).value;
}

struct figure headline_power_of_gpus(const json_t *summary)
{
    struct figure sum = old_gpu_totals_of(summary, "mean_watts").sum;
    double watts = summary_figure(summary, "/energy/metered/gpu_joules").value / measured_seconds(summary, "metered");
    return watts < sum.value ? figure_derive(sum, watts) : sum;
}

const char *headline_power_basis(const json_t *summary, const char *kind)
{
    double watts = summary_figure(summary, "/energy/%s/mean_watts", kind).value;
    double seconds = measured_seconds(summary, kind), wall_seconds = json_number_at(summary, "run/wall_seconds");
    struct gpu_totals gpus = old_gpu_totals_of(summary, "mean_watts");
    if (seconds + GPU_COUNTER_STEP_SECONDS < (1 - NOTABLE_SHARE) * wall_seconds)
        return " while measured";
    bool differs = text_equal(kind, "metered") && is_of_gpus_alone(summary, kind) && gpus.known &&
                   !text_equal(format_power(watts).text, format_power(gpus.sum.value).text) &&
                   fabs(watts - gpus.sum.value) > 1e-4 * watts;
    if (!differs)
        return "";
    bool is_suspect = gpus.sum.quality == QUALITY_SUSPECT ||
                      summary_figure(summary, "/energy/metered/gpu_joules").quality == QUALITY_SUSPECT;
    if (wall_seconds < GPU_SHORTEST_COMPARED_SECONDS || (is_suspect && !json_text_at(summary, "run/source", NULL)))
        return " by the energy counter";
    /* Some GPU's own mean is then of a part of the run. */
    return fabs(watts - gpus.sum.value) > NOTABLE_SHARE * watts ? " over the run" : "";
}

static void add_energy(struct headlines *lines, const json_t *summary, const char *label, const char *kind,
                       const char *note)
{
    struct figure joules = summary_figure(summary, "/energy/%s/joules", kind);
    if (!figure_known(joules))
        return;
    struct headline *line = headlines_add(lines, label);
    double cost = summary_figure(summary, "/energy/%s/cost", kind).value;
    /* Where only the GPUs have meters, saying so is clearer than calling the total partial. */
    struct figure gpus = summary_figure(summary, "/energy/%s/gpu_joules", kind);
    bool only_gpus = is_of_gpus_alone(summary, kind);
    buffer_printf(&line->text, "%s (%s%s)%s, about %s of CO2",
                  format_energy(headline_show(line, only_gpus ? gpus : joules)).text,
                  format_power(summary_figure(summary, "/energy/%s/mean_watts", kind).value).text,
                  headline_power_basis(summary, kind), only_gpus ? " on the GPUs" : note,
                  format_mass(summary_figure(summary, "/energy/%s/co2_grams", kind).value).text);
    if (!isnan(cost))
        buffer_printf(&line->text, ", cost %s", field_quantity(summary, "cost", cost).text);
}

static void add_factors(struct headlines *lines, const json_t *summary)
{
    bool has_energy = figure_known(summary_figure(summary, "/energy/job/joules")) ||
                      figure_known(summary_figure(summary, "/energy/metered/joules"));
    if (has_energy && json_is_number(json_at(summary, "run/factors/pue")))
        old_factors_append_briefly(&headlines_add(lines, "Factors")->text, summary);
}

static const char *scope_of_meters(const json_t *summary)
{
    if (!json_text_at(summary, "run/source", NULL) ||
        !json_is_number(json_at(summary, "nodes/0/machine/module_joules")))
        return " with any neighbours";
    return json_is_number(json_at(summary, "nodes/0/machine/node_joules")) ? " for the module and its carrier board"
                                                                           : " for the whole module";
}

void headlines_add_energy(struct headlines *lines, const json_t *summary)
{
    if (!json_text_at(summary, "run/source", NULL))
        add_energy(lines, summary, "Energy", "job",
                   figure_known(summary_figure(summary, "/energy/metered/joules")) ? " for this job" : "");
    add_energy(lines, summary, "Metered", "metered", scope_of_meters(summary));
    add_factors(lines, summary);
}
