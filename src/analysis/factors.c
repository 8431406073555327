#include "analysis/factors.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

static bool was_chosen(const json_t *about, const char *key)
{
    size_t index;
    json_t *chosen;
    json_array_foreach (json_object_get(about, "chosen_settings"), index, chosen)
        if (text_equal(json_string_value(chosen), key))
            return true;
    return false;
}

struct factors factors_choose(const struct run *run, const struct settings *settings)
{
    const json_t *about = run->nodes.count ? records_get(run->nodes.items[0].records, RECORD_RUN, "") : NULL;
    const json_t *recorded = json_object_get(about, "settings");
    struct factors factors = {0};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *key = setting_table[id].key;
        bool chosen = was_chosen(about, key);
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
