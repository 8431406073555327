#include "analysis/totals/totals.h"

#include "analysis/totals/methods.h"
#include "analysis/totals/sums.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"

#include <string.h>

#define LEDGER_SCHEMA 1
#define TAG_PREFIX "tag:"

struct group {
    char *name; /* NULL for the runs that have none. */
    struct sums sums;
};

struct totals {
    const char *group_by;
    struct totals_rows rows;
    ARRAY(struct group) groups;
    struct sums total;
    json_t *identities, *methods, *warnings, *table;
    json_t *group_places; /* By name, which is "" for the nameless. */
};

struct totals *totals_new(const char *group_by)
{
    struct totals totals = {group_by, .identities = json_object(), .methods = json_object(), .warnings = json_array(),
                            .group_places = json_object()};
    return xmemdup(&totals, sizeof(totals));
}

/* The key of the one tag to group by, or NULL. */
static const char *grouping_tag(const char *group_by)
{
    if (!group_by || text_is_one_of(group_by, (const char *const[]){"name", "array", "tag", NULL}))
        return NULL;
    return text_starts_with(group_by, TAG_PREFIX) ? group_by + strlen(TAG_PREFIX) : group_by;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void totals_append_tags(struct buffer *out, const json_t *tags)
{
    ARRAY(const char *) keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)tags, key, value)
        *ARRAY_PUSH(keys) = key;
    if (keys.count)
        qsort((void *)keys.items, keys.count, sizeof(*keys.items), by_text);
    for (size_t i = 0; i < keys.count; i++)
        buffer_printf(out, "%s%s=%s", i ? "," : "", keys.items[i],
                      json_text_at(json_object_get(tags, keys.items[i]), "", ""));
    free((void *)keys.items);
}

static json_t *group_name(const char *group_by, const json_t *run)
{
    const json_t *tags = json_object_get(run, "tags");
    const char *key = grouping_tag(group_by), *value = key ? json_string_value(json_object_get(tags, key)) : NULL;
    struct buffer name = {0};
    if (value)
        buffer_printf(&name, "%s=%s", key, value);
    else if (text_equal(group_by, "tag"))
        totals_append_tags(&name, tags);
    else if (!key)
        buffer_add(&name, json_text_at(run, text_equal(group_by, "name") ? "name" : "scheduler/array_job_id", ""));
    json_t *text = json_text(name.size ? name.data : NULL);
    buffer_free(&name);
    return text;
}

static struct group *group_named(struct totals *totals, const char *name)
{
    const json_t *place = json_object_get(totals->group_places, name ? name : "");
    if (place)
        return &totals->groups.items[json_integer_value(place)];
    json_put_number(totals->group_places, name ? name : "", (double)totals->groups.count);
    struct group *group = ARRAY_PUSH(totals->groups);
    *group = (struct group){name ? xstrdup(name) : NULL};
    return group;
}

static bool is_new(struct totals *totals, const json_t *summary)
{
    if (summary_is_of_totals(summary))
        return true;
    struct buffer identity = {0};
    buffer_printf(&identity, "%s/%s/%s/%s", json_text_at(summary, "run/name", ""), json_text_at(summary, "run/id", ""),
                  json_text_at(summary, "run/started", ""), json_text_at(summary, "nodes/0/host", ""));
    /* A log has no id, and may have no time either, so its figures tell it from another of that name. */
    if (!json_text_at(summary, "run/id", NULL)) {
        buffer_printf(&identity, "/%g/%g", json_number_at(summary, "run/wall_seconds"),
                      json_number_at(summary, "energy/metered/joules"));
        json_append_compact(&identity, json_object_get(summary, "gpus"));
    }
    bool is_known = json_object_get(totals->identities, identity.data);
    json_put(totals->identities, identity.data, NULL);
    buffer_free(&identity);
    return !is_known;
}

void totals_add(struct totals *totals, const json_t *summary)
{
    if (!is_new(totals, summary))
        return;
    struct amounts amounts = amounts_of(summary);
    const char *currency = json_text_at(summary, "run/factors/price_unit", "");
    json_t *group = totals->group_by ? group_name(totals->group_by, json_object_get(summary, "run")) : NULL;
    if (group)
        sums_add(&group_named(totals, json_string_value(group))->sums, &amounts, currency);
    sums_add(&totals->total, &amounts, currency);
    totals_rows_add(&totals->rows, summary, &amounts, group);
    methods_note(totals->methods, summary);
}

void totals_warn(struct totals *totals, json_t *sentence)
{
    json_array_append_new(totals->warnings, sentence);
}

void totals_leave_out(struct totals *totals, const char *reason, const char *why)
{
    sums_add_unknown(&totals->total, reason);
    totals_warn(totals, json_textf("A run is left out: %s.", why));
}

void totals_note_missing_run(struct totals *totals, const char *reason)
{
    totals->total.why_incomplete = reason;
}

static int compare_groups(const void *a, const void *b)
{
    return totals_compare_names(((const struct group *)a)->name, ((const struct group *)b)->name);
}

static void warn_if_masked(struct totals *totals, const struct group *group)
{
    const char *mask = text_equal(totals->group_by, "name") ? MASK_IN_NAME : MASK;
    if (group->name && group->sums.runs > 1 && strstr(group->name, mask))
        totals_warn(totals, json_textf("The group %s adds up %zu runs that may differ, since %s stands for any secret.",
                                       group->name, group->sums.runs, mask));
}

int totals_finish(struct totals *totals, struct totals_table *finished, struct error *err)
{
    if (!totals->rows.count)
        return error_set(err, "no run is left to report on");
    if (grouping_tag(totals->group_by) && totals->groups.count == 1 && !totals->groups.items[0].name)
        return error_set(err, "--group-by takes name, array, tag or a tag's key, and no run has the tag '%s'",
                         grouping_tag(totals->group_by));
    json_t *table = totals->table =
        json_pack("{si so s[] s[] s{} sn sO s{}}", "schema", LEDGER_SCHEMA, "group_by", json_text(totals->group_by),
                  "runs", "groups", "total", "methods", "warnings", totals->warnings, "quality");
    totals_rows_sort(&totals->rows);
    if (totals->groups.count)
        qsort(totals->groups.items, totals->groups.count, sizeof(struct group), compare_groups);
    ARRAY_EACH (group, totals->groups) {
        struct section section = section_append(section_root(table), "groups");
        json_put_text(section.object, "group", group->name);
        sums_put(section, &group->sums);
        warn_if_masked(totals, group);
    }
    sums_put(section_child(section_root(table), "total"), &totals->total);
    json_put(table, "methods", methods_paragraph(totals->methods, table, totals->rows.count));
    *finished = (struct totals_table){&totals->rows, table, methods_energy_words(totals->methods)};
    return 0;
}

void totals_free(struct totals *totals)
{
    totals_rows_free(&totals->rows);
    ARRAY_EACH (group, totals->groups) {
        free(group->name);
        sums_free(&group->sums);
    }
    sums_free(&totals->total);
    json_decref(totals->identities);
    json_decref(totals->methods);
    json_decref(totals->warnings);
    json_decref(totals->table);
    json_decref(totals->group_places);
    free(totals->groups.items);
    free(totals);
}
