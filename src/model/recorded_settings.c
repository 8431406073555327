#include "model/recorded_settings.h"

#include "base/secrets.h"
#include "base/tags.h"
#include "base/text.h"

#include <pthread.h>

static struct field fields[SETTING_COUNT + 1];

static struct field member_for(enum setting_type type)
{
    switch (type) {
    case SETTING_IS_NUMBER:
    case SETTING_IS_WHOLE_NUMBER:
    case SETTING_IS_DURATION:
        return (struct field){.kind = FIELD_NUMBER, .offset = offsetof(struct recorded_setting, number)};
    case SETTING_IS_SWITCH:
        return (struct field){.kind = FIELD_ANSWER, .offset = offsetof(struct recorded_setting, is_on)};
    case SETTING_IS_TAGS:
        return (struct field){.kind = FIELD_TAGS, .offset = offsetof(struct recorded_setting, tags)};
    default:
        return (struct field){.kind = FIELD_TEXT, .offset = offsetof(struct recorded_setting, text)};
    }
}

static void describe_settings(void)
{
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        fields[id] = member_for(setting_table[id].type);
        size_t start = offsetof(struct recorded_settings, of) + id * sizeof(struct recorded_setting);
        fields[id].offset += start;
        fields[id].is_stated_offset = start + offsetof(struct recorded_setting, is_stated);
        fields[id].name = fields[id].label = setting_table[id].key;
        fields[id].help = setting_table[id].help;
    }
}

const struct object_type *recorded_settings_type(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct object_type type = {
        "recorded_settings", sizeof(struct recorded_settings), fields, SETTING_COUNT, .is_optional = true,
        .is_sparse = true};
    pthread_once(&once, describe_settings);
    return &type;
}

void recorded_settings_fill(struct recorded_settings *recorded, const struct settings *settings)
{
    recorded->exists = true;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        struct recorded_setting *setting = &recorded->of[id];
        setting->is_stated = true;
        switch (member_for(setting_table[id].type).kind) {
        case FIELD_NUMBER:
            setting->number = settings_number(settings, id);
            break;
        case FIELD_ANSWER:
            setting->is_on = answer_of(settings_switch(settings, id));
            break;
        case FIELD_TAGS:
            tags_parse(&setting->tags, settings_text(settings, id));
            secrets_mask_tags(&setting->tags);
            break;
        default:
            text_set(&setting->text, settings_text(settings, id));
        }
    }
}
