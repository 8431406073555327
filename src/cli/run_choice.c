#include "cli/run_choice.h"

#include "analysis/totals/order.h"
#include "base/secrets.h"
#include "base/tags.h"
#include "base/text.h"
#include "cli/input/input.h"
#include "store/runs.h"

#define RUNS_FOR_KEYS 20

bool run_choice_is_given(const struct invocation *invocation)
{
    return invocation_flag(invocation, "tag") || invocation_flag(invocation, "sort");
}

int run_choice_read(struct run_choice *choice, const struct invocation *invocation, struct error *err)
{
    ARRAY_EACH (given, invocation->flags) {
        if (text_equal(given->flag->name, "sort"))
            name_list_add(&choice->sort, given->value);
        if (!text_equal(given->flag->name, "tag"))
            continue;
        if (!tags_are_valid(given->value))
            return error_set(err, "--tag takes KEY=VALUE, not '%s'", given->value);
        tags_parse(&choice->wanted_tags, given->value);
    }
    return 0;
}

bool run_choice_takes(struct run_choice *choice, const struct summary_run *run, char **doubt)
{
    const char *masked_key = NULL;
    *doubt = NULL;
    ARRAY_EACH (wanted, choice->wanted_tags) {
        const char *value = tags_get(&run->tags, wanted->key);
        if (tag_values_equal(wanted->value, value))
            continue;
        if (!secrets_may_hide(text_or(value, ""), wanted->value)) {
            choice->passed_over++;
            return false;
        }
        masked_key = wanted->key;
    }
    if (masked_key) {
        *doubt = xformat("%s/%s has its tag '%s' masked as a secret, so --tag cannot compare it",
                         text_or(run->name, ""), text_or(run->id, ""), masked_key);
        choice->masked_key = masked_key;
        return false;
    }
    choice->taken++;
    return true;
}

int run_choice_check(const struct run_choice *choice, struct error *err)
{
    if (!choice->taken && choice->masked_key)
        return error_set(err, "the tag '%s' was masked as a secret when it was recorded, so --tag cannot compare it",
                         choice->masked_key);
    if (!choice->taken && choice->passed_over)
        return error_set(err, "none of the %zu runs has the tags that --tag asks for", choice->passed_over);
    return 0;
}

void run_choice_free(struct run_choice *choice)
{
    tags_free(&choice->wanted_tags);
    name_list_free(&choice->sort);
}

void run_choice_list_keys(struct name_list *keys, const struct settings *settings)
{
    struct found_runs runs = {0};
    struct totals_rows rows = {0};
    runs_find_by_settings(&runs, settings);
    for (size_t i = runs.count > RUNS_FOR_KEYS ? runs.count - RUNS_FOR_KEYS : 0; i < runs.count; i++) {
        struct summary *saved = input_finished_summary(runs.items[i].path, settings, &(struct import_options){0});
        if (saved)
            totals_rows_add(&rows, saved, NULL);
        summary_delete(saved);
    }
    order_list_keys(keys, &rows);
    totals_rows_free(&rows);
    runs_free(&runs);
}
