/* OLD */
#include "analysis/factors.h"
#include "base/json.h"
#include "base/text.h"

static bool is_listed(const json_t *keys, const char *key)
{
    size_t index;
    json_t *listed;
    json_array_foreach (keys, index, listed)
        if (text_equal(json_string_value(listed), key))
            return true;
    return false;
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
        json_t *value = old_settings_json(settings, id);
        differs |= !json_equal(value, json_object_get(json_at(summary, "run/factors"), setting_table[id].key));
        json_decref(value);
    }
    return differs;
}
