#include "analysis/factor_words.h"

#include "analysis/factors.h"
#include "base/text.h"

#include <math.h>

static const char *if_default(const struct summary *summary, enum setting_id id, const char *words)
{
    return factors_was_default(summary, id) ? words : "";
}

static void append_prices(struct buffer *out, const struct summary *summary, const char *per, const char *between)
{
    const char *currency = text_or(summary->run.factors.price_unit, ""), *space = *currency ? " " : "";
    double energy = summary->run.factors.price_factor, gpu = summary->run.factors.gpu_hour_price;
    if (!isnan(energy))
        buffer_printf(out, "%.10g%s%s%skWh", energy, space, currency, per);
    if (!isnan(gpu))
        buffer_printf(out, "%s%.10g%s%s%sGPU-hour", isnan(energy) ? "" : between, gpu, space, currency, per);
    if (isnan(energy) && isnan(gpu))
        buffer_add(out, "no price");
}

void factors_append_briefly(struct buffer *out, const struct summary *summary)
{
    if (isnan(summary->run.factors.pue))
        return;
    const char *model = energy_model_name(summary->energy.model);
    bool is_default_model =
        factors_was_default(summary, SETTING_CORE_WATTS) && factors_was_default(summary, SETTING_MEMORY_WATTS);
    buffer_printf(out, "PUE %g%s, ", summary->run.factors.pue, if_default(summary, SETTING_PUE, "*"));
    if (summary->run.factors.power_overhead > 0)
        buffer_printf(out, "%g W overhead, ", summary->run.factors.power_overhead);
    buffer_printf(out, "%g g CO2/kWh%s, ", summary->run.factors.emissions_factor,
                  if_default(summary, SETTING_EMISSIONS_FACTOR, "*"));
    append_prices(out, summary, "/", ", ");
    if (model)
        buffer_printf(out, ", %s model%s", model, is_default_model ? "*" : "");
    if (factors_was_default(summary, SETTING_PUE) || factors_was_default(summary, SETTING_EMISSIONS_FACTOR) ||
        (model && is_default_model))
        buffer_add(out, " (* default)");
}

void factors_append_fully(struct buffer *out, const struct summary *summary)
{
    if (isnan(summary->run.factors.pue))
        return;
    buffer_printf(out, "a PUE of %g%s, %g W of overhead per node%s, %g g of CO2 per kWh%s and ",
                  summary->run.factors.pue, if_default(summary, SETTING_PUE, " (the default)"),
                  summary->run.factors.power_overhead, if_default(summary, SETTING_POWER_OVERHEAD, " (the default)"),
                  summary->run.factors.emissions_factor,
                  if_default(summary, SETTING_EMISSIONS_FACTOR,
                             " (the default: the world average in the IEA's Global Energy & CO2 Status Report 2019)"));
    append_prices(out, summary, " per ", " plus ");
}

void factors_append_model(struct buffer *out, const struct summary *summary)
{
    static const char source[] = " (the default, from Cloud Carbon Footprint)";
    const char *model = energy_model_name(summary->energy.model);
    bool are_defaults =
        factors_was_default(summary, SETTING_CORE_WATTS) && factors_was_default(summary, SETTING_MEMORY_WATTS);
    if (model)
        buffer_printf(out, "a %s model of %g W per busy CPU%s and %g W per GB of memory%s", model,
                      summary->run.factors.core_watts,
                      are_defaults ? "" : if_default(summary, SETTING_CORE_WATTS, source),
                      summary->run.factors.memory_watts,
                      are_defaults ? " (the defaults, from Cloud Carbon Footprint)"
                                   : if_default(summary, SETTING_MEMORY_WATTS, source));
}
