#include "analysis/ledger/ledger.h"

#include "analysis/ledger/methods.h"
#include "analysis/ledger/sums.h"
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

struct entry {
    json_t *row, *quality;
};

struct ledger {
    const char *group_by;
    ARRAY(struct entry) entries;
    ARRAY(struct group) groups;
    struct sums total;
    json_t *identities, *methods, *warnings;
};

struct ledger *ledger_new(const char *group_by)
{
    struct ledger ledger = {group_by, .identities = json_object(), .methods = json_object(), .warnings = json_array()};
    return xmemdup(&ledger, sizeof(ledger));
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

void ledger_append_tags(struct buffer *out, const json_t *tags)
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

static json_t *group_name(const char *group_by, const json_t *row)
{
    const json_t *tags = json_object_get(row, "tags");
    const char *key = grouping_tag(group_by), *value = key ? json_string_value(json_object_get(tags, key)) : NULL;
    struct buffer name = {0};
    if (value)
        buffer_printf(&name, "%s=%s", key, value);
    else if (text_equal(group_by, "tag"))
        ledger_append_tags(&name, tags);
    else if (!key)
        buffer_add(&name, json_text_at(row, text_equal(group_by, "name") ? "name" : "array_job_id", ""));
    json_t *text = json_text(name.size ? name.data : NULL);
    buffer_free(&name);
    return text;
}

static struct group *group_named(struct ledger *ledger, const char *name)
{
    ARRAY_EACH (group, ledger->groups)
        if (name ? text_equal(group->name, name) : !group->name)
            return group;
    struct group *group = ARRAY_PUSH(ledger->groups);
    *group = (struct group){name ? xstrdup(name) : NULL};
    return group;
}

/* A log has no id, and may have no time either. */
static bool is_new(struct ledger *ledger, const json_t *summary)
{
    if (!json_text_at(summary, "run/id", NULL) || json_text_at(summary, "run/source", NULL))
        return true;
    char *identity = xformat("%s/%s/%s/%s", json_text_at(summary, "run/name", ""), json_text_at(summary, "run/id", ""),
                             json_text_at(summary, "run/started", ""), json_text_at(summary, "nodes/0/host", ""));
    bool is_known = json_object_get(ledger->identities, identity);
    json_put(ledger->identities, identity, NULL);
    free(identity);
    return !is_known;
}

static struct entry entry_of(const json_t *summary)
{
    static const char *const fields[] = {"run/name",
                                         "run/id",
                                         "run/started",
                                         "run/state",
                                         "run/exit_code",
                                         "run/timed_out",
                                         "run/tags",
                                         "run/folder",
                                         "run/scheduler/array_job_id",
                                         "run/scheduler/array_task_id"};
    json_t *row = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_put(row, text_basename(fields[i]), json_deep_copy(json_at(summary, fields[i])));
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        section_put(section_root(row), amount_keys[amount], amount_of(summary, amount));
    json_put_text(row, "currency", json_text_at(summary, "run/factors/price_unit", NULL));
    struct entry entry = {row, json_incref(json_object_get(row, "quality"))};
    json_object_del(row, "quality");
    return entry;
}

void ledger_add(struct ledger *ledger, const json_t *summary)
{
    if (!is_new(ledger, summary))
        return;
    struct entry entry = entry_of(summary);
    *ARRAY_PUSH(ledger->entries) = entry;
    json_put(entry.row, "group", ledger->group_by ? group_name(ledger->group_by, entry.row) : NULL);
    if (ledger->group_by)
        sums_add(&group_named(ledger, json_text_at(entry.row, "group", NULL))->sums, summary);
    sums_add(&ledger->total, summary);
    methods_note(ledger->methods, summary);
}

void ledger_warn(struct ledger *ledger, json_t *sentence)
{
    json_array_append_new(ledger->warnings, sentence);
}

void ledger_leave_out(struct ledger *ledger, const char *reason, const char *why)
{
    sums_add_unknown(&ledger->total, reason);
    ledger_warn(ledger, json_textf("A run is left out: %s.", why));
}

/* In natural order, and the nameless last. */
static int compare_names(const char *a, const char *b)
{
    return a && b ? strverscmp(a, b) : !a - !b;
}

static int compare_groups(const void *a, const void *b)
{
    return compare_names(((const struct group *)a)->name, ((const struct group *)b)->name);
}

static int compare_entries(const void *a, const void *b)
{
    static const char *const keys[] = {"group", "started", "name", "id"};
    int order = 0;
    for (size_t i = 0; i < COUNT_OF(keys) && !order; i++) {
        const char *left = json_text_at(((const struct entry *)a)->row, keys[i], NULL);
        const char *right = json_text_at(((const struct entry *)b)->row, keys[i], NULL);
        order = left && right && text_equal(keys[i], "started") ? strcmp(left, right) : compare_names(left, right);
    }
    return order;
}

static void put_rows(json_t *table, struct ledger *ledger)
{
    qsort(ledger->entries.items, ledger->entries.count, sizeof(struct entry), compare_entries);
    ARRAY_EACH (entry, ledger->entries) {
        const char *key;
        json_t *quality;
        json_array_append(json_object_get(table, "runs"), entry->row);
        json_object_foreach (entry->quality, key, quality) {
            char *pointer = xformat("/runs/%td%s", entry - ledger->entries.items, key);
            json_object_set(json_object_get(table, "quality"), pointer, quality);
            free(pointer);
        }
    }
}

static void warn_if_masked(struct ledger *ledger, const struct group *group)
{
    const char *mask = text_equal(ledger->group_by, "name") ? MASK_IN_NAME : MASK;
    if (group->name && group->sums.runs > 1 && strstr(group->name, mask))
        ledger_warn(ledger, json_textf("The group %s adds up %zu runs that may differ, since %s stands for any secret.",
                                       group->name, group->sums.runs, mask));
}

json_t *ledger_json(struct ledger *ledger, struct error *err)
{
    if (!ledger->entries.count) {
        error_set(err, "no run is left to report on");
        return NULL;
    }
    if (grouping_tag(ledger->group_by) && ledger->groups.count == 1 && !ledger->groups.items[0].name) {
        error_set(err, "--group-by takes name, array, tag or a tag's key, and no run has the tag '%s'",
                  grouping_tag(ledger->group_by));
        return NULL;
    }
    json_t *table =
        json_pack("{si so s[] s[] s{} sn sO s{}}", "schema", LEDGER_SCHEMA, "group_by", json_text(ledger->group_by),
                  "runs", "groups", "total", "methods", "warnings", ledger->warnings, "quality");
    put_rows(table, ledger);
    if (ledger->groups.count)
        qsort(ledger->groups.items, ledger->groups.count, sizeof(struct group), compare_groups);
    ARRAY_EACH (group, ledger->groups) {
        struct section section = section_append(section_root(table), "groups");
        json_put_text(section.object, "group", group->name);
        sums_put(section, &group->sums);
        warn_if_masked(ledger, group);
    }
    sums_put(section_child(section_root(table), "total"), &ledger->total);
    json_put(table, "methods", methods_paragraph(ledger->methods, table));
    return table;
}

void ledger_free(struct ledger *ledger)
{
    ARRAY_EACH (entry, ledger->entries) {
        json_decref(entry->row);
        json_decref(entry->quality);
    }
    ARRAY_EACH (group, ledger->groups) {
        free(group->name);
        sums_free(&group->sums);
    }
    sums_free(&ledger->total);
    json_decref(ledger->identities);
    json_decref(ledger->methods);
    json_decref(ledger->warnings);
    free(ledger->entries.items);
    free(ledger->groups.items);
    free(ledger);
}
