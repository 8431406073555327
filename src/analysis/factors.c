#include "analysis/factors.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/records.h"

static bool is_listed(const json_t *keys, const char *key)
{
    size_t index;
    json_t *listed;
    json_array_foreach (keys, index, listed)
        if (text_equal(json_string_value(listed), key))
            return true;
    return false;
}

struct factors factors_choose(const struct run *run, const struct settings *settings)
{
    const json_t *about = run->nodes.count ? records_get(run->nodes.items[0].records, RECORD_RUN, "") : NULL;
    const json_t *recorded = json_object_get(about, "settings");
    struct factors factors = {0};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (setting_table[id].group != SETTINGS_FACTORS)
            continue;
        const char *key = setting_table[id].key;
        bool chosen = is_listed(json_object_get(about, "chosen_settings"), key);
        bool keep = json_object_get(recorded, key) && settings->values[id].source != SETTING_FROM_FLAG &&
                    (chosen || settings_is_default(settings, id));
        factors.of[id] = keep ? json_number_at(recorded, key) : settings_number(settings, id);
        factors.is_default[id] = keep ? !chosen : settings_is_default(settings, id);
        if (id == SETTING_PRICE_UNIT)
            factors.price_unit = keep ? json_text_at(recorded, key, NULL) : settings_text(settings, id);
    }
    return factors;
}

json_t *factors_json(const struct factors *factors)
{
    json_t *object = json_object(), *defaults = json_array();
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (setting_table[id].group != SETTINGS_FACTORS)
            continue;
        json_put(object, setting_table[id].key,
                 id == SETTING_PRICE_UNIT ? json_text(factors->price_unit) : json_figure(factors->of[id]));
        if (factors->is_default[id])
            json_array_append_new(defaults, json_text(setting_table[id].key));
    }
    json_put(object, "defaults", defaults);
    return object;
}

bool old_factors_was_default(const json_t *summary, enum setting_id id)
{
    return is_listed(json_at(summary, "run/factors/defaults"), setting_table[id].key);
}

bool old_factors_would_change(const json_t *summary, const struct settings *settings, enum setting_source weakest)
{
    bool differs = false;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        enum setting_source source = settings->values[id].source;
        if (setting_table[id].group != SETTINGS_FACTORS || source < weakest ||
            (source != SETTING_FROM_FLAG && !old_factors_was_default(summary, id)))
            continue;
        json_t *value = settings_json(settings, id);
        differs |= !json_equal(value, json_object_get(json_at(summary, "run/factors"), setting_table[id].key));
        json_decref(value);
    }
    return differs;
}

bool factors_was_default(const struct summary *summary, enum setting_id id)
{
    return name_list_has(&summary->run.factors.defaults, setting_table[id].key);
}

/* Each factor's field has the name of its setting. */
static struct value value_of_factor(const struct summary_factors *factors, enum setting_id id)
{
    return (struct value){field_find(summary_factors_type(), setting_table[id].key), (void *)factors};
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
