/* The headlines of a run of which a file gives only the totals. */
#include "analysis/factor_words.h"
#include "report/field_words.h"
#include "report/view/headlines/parts.h"

static struct headline *add_energy(struct headlines *lines, const struct summary *summary, const char *label,
                                   struct figure joules)
{
    struct figure seconds = summary->run.wall_seconds;
    struct headline *line = headlines_add(lines, label, DROP_NEVER);
    if (!figure_known(joules)) {
        buffer_printf(&line->text, "unknown, since %s", figure_reason(joules));
        return line;
    }
    buffer_add(&line->text, format_energy(headline_show(line, joules)).text);
    if (seconds.quality == QUALITY_MEASURED && seconds.value > 0)
        buffer_printf(&line->text, " (%s)", format_power(joules.value / seconds.value).text);
    return line;
}

static void add_gpus(struct headlines *lines, const struct summary *summary)
{
    size_t count = summary->gpus.count;
    struct figure joules = summary->energy.metered.gpu_joules;
    const char *model = tags_get(&summary->run.tags, "gpu_model");
    if (!count && !(joules.value > 0))
        return;
    struct headline *line = add_energy(lines, summary, count == 1 ? "GPU" : "GPUs", joules);
    if (count && figure_known(summary->gpus.items[0].mean_utilization_percent))
        buffer_printf(&line->text, ", %s busy",
                      format_percent(summary->gpus.items[0].mean_utilization_percent.value).text);
    if (model)
        buffer_printf(&line->text, ", %s", model);
}

static void add_factors(struct headlines *lines, const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    struct headline *line = headlines_add(lines, "Factors", DROP_FACTORS);
    factors_append_briefly(&line->text, summary);
    if (run->settings.of[SETTING_PUE].number == run->factors.pue &&
        run->settings.of[SETTING_EMISSIONS_FACTOR].number == run->factors.emissions_factor)
        buffer_add(&line->text, "; PUE and CO2 as in the file");
}

void headlines_add_stated_totals(struct headlines *lines, const struct summary *summary)
{
    const struct energy_figures *energy = &summary->energy.metered;
    if (summary->run.wall_seconds.quality != QUALITY_MEASURED) {
        struct headline *time = headlines_add(lines, "Time", DROP_NEVER);
        buffer_add(&time->text, format_duration(headline_show(time, summary->run.wall_seconds)).text);
    }
    if (figure_known(energy->cpu_joules))
        add_energy(lines, summary, "CPUs", energy->cpu_joules);
    if (figure_known(energy->dram_joules))
        add_energy(lines, summary, "Memory", energy->dram_joules);
    add_gpus(lines, summary);
    struct headline *line = add_energy(lines, summary, "Energy", energy->joules);
    if (!figure_known(energy->joules))
        return;
    buffer_add(&line->text, " in all");
    if (energy->facility_joules.value != energy->joules.value)
        buffer_printf(&line->text, ", %s with overhead and PUE", format_energy(energy->facility_joules.value).text);
    buffer_printf(&line->text, ", about %s of CO2", format_mass(energy->co2_grams.value).text);
    if (figure_known(energy->cost))
        buffer_printf(&line->text, ", cost %s",
                      unit_quantity(UNIT_MONEY, energy->cost.value, summary->run.factors.price_unit).text);
    add_factors(lines, summary);
}
