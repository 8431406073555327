#include "analysis/totals/totals.h"

#include "analysis/totals/methods.h"
#include "analysis/totals/sums.h"
#include "base/secrets/mask.h"
#include "base/sort.h"
#include "base/text.h"
#include "model/object_key.h"

#include <string.h>

#define TOTALS_SCHEMA 1
#define TAG_PREFIX "tag:"

enum grouping {
    NO_GROUPS,
    BY_NAME,
    BY_ARRAY,
    BY_ALL_TAGS,
    BY_ONE_TAG,
};

struct group {
    char *name; /* It is NULL for the runs that have none. */
    struct sums sums;
};

struct totals {
    enum grouping grouping;
    const char *grouping_tag;
    ARRAY(struct group) groups;
    struct text_index group_places, run_identities;
    struct sums total;
    struct methods *methods;
    struct totals_table table;
};

struct totals *totals_new(const char *group_by)
{
    struct totals *totals = xcalloc(1, sizeof(*totals));
    totals->grouping = !group_by                       ? NO_GROUPS
                       : text_equal(group_by, "name")  ? BY_NAME
                       : text_equal(group_by, "array") ? BY_ARRAY
                       : text_equal(group_by, "tag")   ? BY_ALL_TAGS
                                                       : BY_ONE_TAG;
    if (totals->grouping == BY_ONE_TAG)
        totals->grouping_tag = text_or(text_after_prefix(group_by, TAG_PREFIX), group_by);
    totals->methods = methods_new();
    totals_report_init(&totals->table.report)->schema = TOTALS_SCHEMA;
    text_set(&totals->table.report.group_by, group_by);
    return totals;
}

static int compare_tags(const void *a, const void *b)
{
    return strcmp(((const struct tag *)a)->key, ((const struct tag *)b)->key);
}

void totals_append_tags(struct buffer *out, const struct tags *tags)
{
    if (!tags->count)
        return;
    struct tag *sorted = xmemdup(tags->items, tags->count * sizeof(*sorted));
    qsort(sorted, tags->count, sizeof(*sorted), compare_tags);
    for (size_t i = 0; i < tags->count; i++)
        buffer_printf(out, "%s%s=%s", i ? "," : "", sorted[i].key, sorted[i].value);
    free(sorted);
}

static struct group *group_of(struct totals *totals, const struct summary_run *run)
{
    struct buffer name = {0};
    if (totals->grouping == BY_NAME)
        buffer_add(&name, text_or(run->name, ""));
    else if (totals->grouping == BY_ARRAY)
        buffer_add(&name, text_or(run->scheduler.array_job_id, ""));
    else if (totals->grouping == BY_ALL_TAGS)
        totals_append_tags(&name, &run->tags);
    else if (tags_get(&run->tags, totals->grouping_tag))
        buffer_printf(&name, "%s=%s", totals->grouping_tag, tags_get(&run->tags, totals->grouping_tag));
    size_t place = text_index_add(&totals->group_places, buffer_text(&name), totals->groups.count);
    if (place == totals->groups.count)
        *ARRAY_PUSH(totals->groups) = (struct group){name.size ? xstrdup(name.data) : NULL};
    buffer_free(&name);
    return &totals->groups.items[place];
}

static bool is_new(struct totals *totals, const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    if (run->mode == MODE_TOTALS)
        return true;
    struct buffer identity = {0};
    buffer_printf(&identity, "%s/%s/%s/%s", text_or(run->name, ""), text_or(run->id, ""), text_or(run->started, ""),
                  summary->nodes.count ? text_or(summary->nodes.items[0].host, "") : "");
    /* A log has no id, and may have no time either, so its figures tell it from another of that name. */
    if (!run->id) {
        buffer_printf(&identity, "/%g/%g", run->wall_seconds.value, summary->energy.metered.joules.value);
        ARRAY_EACH (gpu, summary->gpus)
            object_append_key(&identity, summary_gpu_type(), gpu);
    }
    size_t next_row = totals->table.rows.count, row = text_index_add(&totals->run_identities, identity.data, next_row);
    buffer_free(&identity);
    return row == next_row;
}

void totals_add(struct totals *totals, const struct summary *summary)
{
    if (!is_new(totals, summary))
        return;
    struct amounts amounts = amounts_of(summary);
    struct group *group = totals->grouping == NO_GROUPS ? NULL : group_of(totals, &summary->run);
    if (group)
        sums_add(&group->sums, &amounts, summary->run.factors.price_unit);
    sums_add(&totals->total, &amounts, summary->run.factors.price_unit);
    totals_rows_add(&totals->table.rows, &summary->run, &amounts, group ? group->name : NULL);
    methods_add(totals->methods, summary);
}

void totals_warn(struct totals *totals, const char *format, ...)
{
    char sentence[4096];
    va_list args;
    va_start(args, format);
    text_vformat(sentence, sizeof(sentence), format, args);
    va_end(args);
    name_list_add(&totals->table.report.warnings, sentence);
}

void totals_leave_out(struct totals *totals, const char *reason, const char *why)
{
    sums_add_unknown(&totals->total, reason);
    totals_warn(totals, "A run is left out: %s.", why);
}

void totals_note_missing_run(struct totals *totals, const char *reason)
{
    totals->total.why_incomplete = reason;
}

static int compare_groups(const void *a, const void *b)
{
    return totals_compare_names(((const struct group *)a)->name, ((const struct group *)b)->name);
}

static void finish_group(struct totals *totals, const struct group *group)
{
    struct totals_group *finished = totals_group_init(ARRAY_PUSH(totals->table.report.groups));
    text_set(&finished->group, group->name);
    sums_finish(&group->sums, &finished->sum);
    const char *mask = totals->grouping == BY_NAME ? MASK_IN_NAME : MASK;
    if (group->name && group->sums.runs > 1 && strstr(group->name, mask))
        totals_warn(totals, "The group %s adds up %zu runs that may differ, since %s stands for any secret.",
                    group->name, group->sums.runs, mask);
}

const struct totals_table *totals_finish(struct totals *totals, struct error *err)
{
    struct totals_table *table = &totals->table;
    if (!table->rows.count) {
        error_set(err, "no run is left to report on");
        return NULL;
    }
    if (totals->grouping_tag && totals->groups.count == 1 && !totals->groups.items[0].name) {
        error_set(err, "--group-by takes name, array, tag or a tag's key, and no run has the tag '%s'",
                  totals->grouping_tag);
        return NULL;
    }
    totals_rows_sort(&table->rows);
    ARRAY_SORT(totals->groups, compare_groups);
    ARRAY_EACH (group, totals->groups)
        finish_group(totals, group);
    sums_finish(&totals->total, &table->report.total);
    table->report.methods = methods_paragraph(totals->methods, &table->report.total);
    table->energy_words = methods_energy_words(totals->methods);
    return table;
}

void totals_free(struct totals *totals)
{
    totals_rows_free(&totals->table.rows);
    totals_report_free(&totals->table.report);
    ARRAY_EACH (group, totals->groups) {
        free(group->name);
        sums_free(&group->sums);
    }
    free(totals->groups.items);
    sums_free(&totals->total);
    text_index_free(&totals->group_places);
    text_index_free(&totals->run_identities);
    methods_free(totals->methods);
    free(totals);
}
