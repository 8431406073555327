#include "analysis/run_facts.h"

#include "base/secrets.h"
#include "base/text.h"

void run_facts_identify(struct summary_run *about, const struct node *first, const struct factors *factors)
{
    const struct run_record *record = RECORD_ONLY(&first->records, run);
    text_set(&about->name, record->name);
    text_set(&about->id, record->run_id);
    ARRAY_EACH (tag, record->settings.of[SETTING_TAG].tags)
        tags_set(&about->tags, tag->key, tag->value);
    text_set(&about->source, first->source);
    about->mode = record->mode == MODE_UNKNOWN && !first->source ? MODE_RUN : record->mode;
    factors_describe(&about->factors, factors);
}

void run_facts_set(struct summary_run *about, const struct run *run, const struct factors *factors)
{
    const struct run_record *record = RECORD_ONLY(&run->nodes.items[0].records, run);
    run_facts_identify(about, run->nodes.items, factors);
    name_list_extend(&about->command, &record->command);
    text_set(&about->version, record->version);
    about->round = record->round;
    text_set(&about->folder, run->folder);
    text_set(&about->directory, record->directory);
    scheduler_copy(&about->scheduler, &record->scheduler);
    object_copy(recorded_settings_type(), &about->settings, &record->settings);
    secrets_mask_run(&about->command, &about->tags, &about->settings.of[SETTING_TAG].tags);
}
