#include "analysis/factors.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

struct factors factors_choose(const struct run *run, const struct settings *settings)
{
    static const struct records none;
    const struct run_record *about = RECORD_ONLY(run->nodes.count ? &run->nodes.items[0].records : &none, run);
    struct factors factors = {0};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (setting_table[id].group != SETTINGS_FACTORS)
            continue;
        const struct recorded_setting *recorded = &about->settings.of[id];
        bool is_recorded = id == SETTING_PRICE_UNIT ? recorded->text != NULL : !isnan(recorded->number);
        bool chosen = name_list_has(&about->chosen_settings, setting_table[id].key);
        bool keep = (is_recorded || (chosen && recorded->is_stated)) &&
                    settings->values[id].source != SETTING_FROM_FLAG && (chosen || settings_is_default(settings, id));
        factors.is_default[id] = keep ? !chosen : settings_is_default(settings, id);
        if (id == SETTING_PRICE_UNIT)
            factors.price_unit = keep ? recorded->text : settings_text(settings, id);
        else
            factors.of[id] = keep ? recorded->number : settings_number(settings, id);
    }
    return factors;
}

/* Each factor's field has the name of its setting. */
static struct value value_of_factor(const struct summary_factors *factors, enum setting_id id)
{
    return (struct value){field_find(summary_factors_type(), setting_table[id].key), (void *)factors};
}

void factors_describe(struct summary_factors *described, const struct factors *factors)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (setting_table[id].group != SETTINGS_FACTORS)
            continue;
        if (id == SETTING_PRICE_UNIT)
            text_set(&described->price_unit, factors->price_unit);
        else
            *(double *)value_address(value_of_factor(described, id)) = factors->of[id];
        if (factors->is_default[id])
            name_list_add(&described->defaults, setting_table[id].key);
    }
}

bool factors_was_default(const struct summary *summary, enum setting_id id)
{
    return name_list_has(&summary->run.factors.defaults, setting_table[id].key);
}

bool factors_any_was_set(const struct summary *summary)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (setting_table[id].group == SETTINGS_FACTORS && id != SETTING_PRICE_UNIT &&
            value_is_known(value_of_factor(&summary->run.factors, id)) && !factors_was_default(summary, id))
            return true;
    return false;
}

bool factors_would_change(const struct summary *summary, const struct settings *settings, enum setting_source weakest)
{
    struct summary_factors wanted = {.price_unit = (char *)settings_text(settings, SETTING_PRICE_UNIT)};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        enum setting_source source = settings->values[id].source;
        if (setting_table[id].group != SETTINGS_FACTORS || source < weakest ||
            (source != SETTING_FROM_FLAG && !factors_was_default(summary, id)))
            continue;
        if (id != SETTING_PRICE_UNIT)
            *(double *)value_address(value_of_factor(&wanted, id)) = round_for_storage(settings_number(settings, id));
        if (!value_equal(value_of_factor(&wanted, id), value_of_factor(&summary->run.factors, id)))
            return true;
    }
    return false;
}
