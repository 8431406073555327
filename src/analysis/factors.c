#include "analysis/factors.h"

#include "base/json.h"
#include "base/text.h"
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

bool factors_was_default(const json_t *summary, enum setting_id id)
{
    return is_listed(json_at(summary, "run/factors/defaults"), setting_table[id].key);
}

bool factors_would_change(const json_t *summary, const struct settings *settings, enum setting_source weakest)
{
    bool differs = false;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        enum setting_source source = settings->values[id].source;
        if (setting_table[id].group != SETTINGS_FACTORS || source < weakest ||
            (source != SETTING_FROM_FLAG && !factors_was_default(summary, id)))
            continue;
        json_t *value = settings_json(settings, id);
        differs |= !json_equal(value, json_object_get(json_at(summary, "run/factors"), setting_table[id].key));
        json_decref(value);
    }
    return differs;
}
