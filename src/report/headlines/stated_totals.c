/* The headlines of a run of which a file gives only the totals. */
#include "analysis/factor_words.h"
#include "base/json.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/headlines/parts.h"

#include <math.h>

static void add_time(struct headlines *lines, const json_t *summary)
{
    struct figure seconds = summary_figure(summary, "/run/wall_seconds");
    if (seconds.quality == QUALITY_MEASURED)
        return;
    struct headline *line = headlines_add(lines, "Time");
    buffer_add(&line->text, format_duration(headline_show(line, seconds)).text);
}

static struct headline *add_energy(struct headlines *lines, const json_t *summary, const char *label, const char *key)
{
    struct figure joules = summary_figure(summary, "/energy/metered/%s", key);
    struct figure seconds = summary_figure(summary, "/run/wall_seconds");
    struct headline *line = headlines_add(lines, label);
    if (!figure_known(joules)) {
        buffer_printf(&line->text, "unknown, since %s", figure_reason(joules));
        return line;
    }
    buffer_add(&line->text, format_energy(headline_show(line, joules)).text);
    if (seconds.quality == QUALITY_MEASURED && seconds.value > 0)
        buffer_printf(&line->text, " (%s)", format_power(joules.value / seconds.value).text);
    return line;
}

static void add_gpus(struct headlines *lines, const json_t *summary)
{
    size_t count = json_array_size(json_object_get(summary, "gpus"));
    if (!count && !(json_number_at(summary, "energy/metered/gpu_joules") > 0))
        return;
    struct headline *line = add_energy(lines, summary, count == 1 ? "GPU" : "GPUs", "gpu_joules");
    double percent = json_number_at(summary, "gpus/0/mean_utilization_percent");
    if (!isnan(percent))
        buffer_printf(&line->text, ", %s busy", format_percent(percent).text);
    if (json_text_at(summary, "run/tags/gpu_model", NULL))
        buffer_printf(&line->text, ", %s", json_text_at(summary, "run/tags/gpu_model", ""));
}

static bool is_from_the_file(const json_t *summary, const char *factor)
{
    return json_number_at(json_at(summary, "run/settings"), factor) ==
           json_number_at(json_at(summary, "run/factors"), factor);
}

void headlines_add_stated_totals(struct headlines *lines, const json_t *summary)
{
    add_time(lines, summary);
    if (json_is_number(json_at(summary, "energy/metered/cpu_joules")))
        add_energy(lines, summary, "CPUs", "cpu_joules");
    if (json_is_number(json_at(summary, "energy/metered/dram_joules")))
        add_energy(lines, summary, "Memory", "dram_joules");
    add_gpus(lines, summary);
    struct headline *line = add_energy(lines, summary, "Energy", "joules");
    double joules = json_number_at(summary, "energy/metered/joules");
    double facility = json_number_at(summary, "energy/metered/facility_joules");
    double cost = json_number_at(summary, "energy/metered/cost");
    if (isnan(joules))
        return;
    buffer_add(&line->text, " in all");
    if (facility != joules)
        buffer_printf(&line->text, ", %s with overhead and PUE", format_energy(facility).text);
    buffer_printf(&line->text, ", about %s of CO2",
                  format_mass(json_number_at(summary, "energy/metered/co2_grams")).text);
    if (!isnan(cost))
        buffer_printf(&line->text, ", cost %s", field_quantity(summary, "cost", cost).text);
    struct buffer *factors = &headlines_add(lines, "Factors")->text;
    old_factors_append_briefly(factors, summary);
    if (is_from_the_file(summary, "pue") && is_from_the_file(summary, "emissions_factor"))
        buffer_add(factors, "; PUE and CO2 as in the file");
}
