#include "analysis/factor_words.h"

#include "analysis/factors.h"
#include "base/json.h"

#include <math.h>

static double factor(const json_t *summary, enum setting_id id)
{
    return json_number_at(json_at(summary, "run/factors"), setting_table[id].key);
}

static const char *if_default(const json_t *summary, enum setting_id id, const char *words)
{
    return old_factors_was_default(summary, id) ? words : "";
}

static void append_prices(struct buffer *out, const json_t *summary, const char *per, const char *between)
{
    const char *currency = json_text_at(summary, "run/factors/price_unit", ""), *space = *currency ? " " : "";
    double energy = factor(summary, SETTING_PRICE_FACTOR), gpu = factor(summary, SETTING_GPU_HOUR_PRICE);
    if (!isnan(energy))
        buffer_printf(out, "%.10g%s%s%skWh", energy, space, currency, per);
    if (!isnan(gpu))
        buffer_printf(out, "%s%.10g%s%s%sGPU-hour", isnan(energy) ? "" : between, gpu, space, currency, per);
    if (isnan(energy) && isnan(gpu))
        buffer_add(out, "no price");
}

void old_factors_append_briefly(struct buffer *out, const json_t *summary)
{
    if (isnan(factor(summary, SETTING_PUE)))
        return;
    const char *model = json_text_at(summary, "energy/model", NULL);
    bool is_default_model =
        old_factors_was_default(summary, SETTING_CORE_WATTS) && old_factors_was_default(summary, SETTING_MEMORY_WATTS);
    buffer_printf(out, "PUE %g%s, ", factor(summary, SETTING_PUE), if_default(summary, SETTING_PUE, "*"));
    if (factor(summary, SETTING_POWER_OVERHEAD) > 0)
        buffer_printf(out, "%g W overhead, ", factor(summary, SETTING_POWER_OVERHEAD));
    buffer_printf(out, "%g g CO2/kWh%s, ", factor(summary, SETTING_EMISSIONS_FACTOR),
                  if_default(summary, SETTING_EMISSIONS_FACTOR, "*"));
    append_prices(out, summary, "/", ", ");
    if (model)
        buffer_printf(out, ", %s model%s", model, is_default_model ? "*" : "");
    if (old_factors_was_default(summary, SETTING_PUE) || old_factors_was_default(summary, SETTING_EMISSIONS_FACTOR) ||
        (model && is_default_model))
        buffer_add(out, " (* default)");
}

void old_factors_append_fully(struct buffer *out, const json_t *summary)
{
    if (isnan(factor(summary, SETTING_PUE)))
        return;
    buffer_printf(
        out, "a PUE of %g%s, %g W of overhead per node%s, %g g of CO2 per kWh%s and ", factor(summary, SETTING_PUE),
        if_default(summary, SETTING_PUE, " (the default)"), factor(summary, SETTING_POWER_OVERHEAD),
        if_default(summary, SETTING_POWER_OVERHEAD, " (the default)"), factor(summary, SETTING_EMISSIONS_FACTOR),
        if_default(summary, SETTING_EMISSIONS_FACTOR,
                   " (the default: the world average in the IEA's Global Energy & CO2 Status Report 2019)"));
    append_prices(out, summary, " per ", " plus ");
}

void old_factors_append_model(struct buffer *out, const json_t *summary)
{
    static const char source[] = " (the default, from Cloud Carbon Footprint)";
    const char *model = json_text_at(summary, "energy/model", NULL);
    bool are_defaults =
        old_factors_was_default(summary, SETTING_CORE_WATTS) && old_factors_was_default(summary, SETTING_MEMORY_WATTS);
    if (model)
        buffer_printf(out, "a %s model of %g W per busy CPU%s and %g W per GB of memory%s", model,
                      factor(summary, SETTING_CORE_WATTS),
                      are_defaults ? "" : if_default(summary, SETTING_CORE_WATTS, source),
                      factor(summary, SETTING_MEMORY_WATTS),
                      are_defaults ? " (the defaults, from Cloud Carbon Footprint)"
                                   : if_default(summary, SETTING_MEMORY_WATTS, source));
}
