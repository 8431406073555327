#include "analysis/run_facts.h"

#include "base/secrets.h"
#include "base/text.h"
#include "model/variables.h"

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

static void take_git(struct summary_git *git, const struct node *node)
{
    const struct git_record *record = RECORD_ONLY(&node->records, git);
    if (git->exists || !record->exists)
        return;
    struct caveat missing = caveat_new(QUALITY_UNAVAILABLE, text_or(record->reason, "it was not recorded"));
    git->exists = true;
    text_set(&git->commit, record->commit);
    git->dirty = record->dirty;
    if (!git->commit)
        git->commit_caveat = missing;
    if (git->dirty == ANSWER_UNKNOWN)
        git->dirty_caveat = missing;
}

/* Only one node looks at the checkout, and only in the first round. */
static void set_origin(struct summary_run *about, const struct run *run)
{
    ARRAY_EACH (node, run->nodes) {
        const struct variables_record *variables = RECORD_ONLY(&node->records, variables);
        if (variables->exists)
            variables_join(&about->variables, &variables->values);
        take_git(&about->git, node);
    }
    ARRAY_EACH (node, run->other_rounds)
        take_git(&about->git, node);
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
    set_origin(about, run);
    scheduler_copy(&about->scheduler, &record->scheduler);
    object_copy(recorded_settings_type(), &about->settings, &record->settings);
    secrets_mask_run(&about->command, &about->tags, &about->settings.of[SETTING_TAG].tags);
}
