#include "analysis/totals/grouping.h"

#include "analysis/totals/sums.h"
#include "base/sort.h"
#include "base/tags.h"
#include "base/text.h"

#include <string.h>

struct group {
    char *name;       /* It is NULL for the runs that have none. */
    struct tags tags; /* These make the group, if any do. */
    struct sums sums;
    ARRAY(struct mean) results; /* Each is at the place of its name among those of all runs. */
};

void grouping_init(struct grouping *groups, const char *group_by)
{
    *groups = (struct grouping){.by = !group_by                       ? NO_GROUPS
                                      : text_equal(group_by, "name")  ? BY_NAME
                                      : text_equal(group_by, "array") ? BY_ARRAY
                                      : text_equal(group_by, "tag")   ? BY_ALL_TAGS
                                                                      : BY_SOME_TAGS};
    char *copy = groups->by == BY_SOME_TAGS ? text_duplicate(group_by) : NULL;
    for (char *rest = copy, *key; (key = strsep(&rest, ","));)
        name_list_add_once(&groups->keys, text_or(text_after_prefix(key, TAG_PREFIX), key));
    free(copy);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct tag *)a)->key, ((const struct tag *)b)->key);
}

/* The copy borrows the texts, so only its items are freed. */
static struct tags in_order_of_keys(const struct tags *tags)
{
    struct tags sorted = {0};
    ARRAY_EACH (tag, *tags)
        *ARRAY_PUSH(sorted) = *tag;
    ARRAY_SORT(sorted, compare_keys);
    return sorted;
}

static void append_tags(struct buffer *out, const struct tags *tags)
{
    ARRAY_EACH (tag, *tags)
        buffer_printf(out, "%s%s=%s", tag == tags->items ? "" : ",", tag->key, tag->value);
}

void totals_append_tags(struct buffer *out, const struct tags *tags)
{
    struct tags sorted = in_order_of_keys(tags);
    append_tags(out, &sorted);
    free(sorted.items);
}

/* The result borrows its texts too. */
static struct tags grouping_tags(const struct grouping *groups, const struct tags *all)
{
    struct tags tags = groups->by == BY_ALL_TAGS ? in_order_of_keys(all) : (struct tags){0};
    ARRAY_EACH (key, groups->keys)
        if (tags_get(all, *key))
            *ARRAY_PUSH(tags) = (struct tag){*key, (char *)tags_get(all, *key)};
    return tags;
}

static void add_group(struct grouping *groups, const char *plain_name, const struct tags *tags)
{
    struct group group = {0};
    struct buffer name = {0};
    buffer_add(&name, plain_name);
    append_tags(&name, tags);
    /* Rows find their group by its name, and the one tag a=1,b\=2 reads like the two tags a=1 and b=2. */
    size_t plain_size = name.size;
    for (int copy = 2; text_index_add(&groups->names, buffer_text(&name), groups->count) != groups->count; copy++) {
        buffer_truncate(&name, plain_size);
        buffer_printf(&name, " (%d)", copy);
    }
    group.name = name.size ? xstrdup(name.data) : NULL;
    ARRAY_EACH (tag, *tags)
        tags_set(&group.tags, tag->key, tag->value);
    *ARRAY_PUSH(*groups) = group;
    buffer_free(&name);
}

const char *grouping_name_of(struct grouping *groups, const struct summary_run *run)
{
    if (groups->by == NO_GROUPS)
        return NULL;
    const char *plain_name = groups->by == BY_NAME    ? text_or(run->name, "")
                             : groups->by == BY_ARRAY ? text_or(run->scheduler.array_job_id, "")
                                                      : "";
    struct tags tags = grouping_tags(groups, &run->tags);
    struct buffer identity = {0};
    buffer_add(&identity, plain_name);
    ARRAY_EACH (tag, tags) {
        buffer_printf(&identity, "%s=", tag->key);
        tag_value_append_identity(&identity, tag->value);
        /* No value has this byte, since it is not UTF-8. */
        buffer_add(&identity, "\xff");
    }
    groups->latest = text_index_add(&groups->places, buffer_text(&identity), groups->count);
    if (groups->latest == groups->count)
        add_group(groups, plain_name, &tags);
    buffer_free(&identity);
    free(tags.items);
    return groups->items[groups->latest].name;
}

void grouping_add(struct grouping *groups, const struct totals_run *run, const struct seen_names *results)
{
    if (groups->by == NO_GROUPS)
        return;
    struct group *group = &groups->items[groups->latest];
    sums_add(&group->sums, run);
    ARRAY_EACH (result, run->results) {
        size_t place = (size_t)(seen_names_find(results, result->name) - results->items);
        /* The last score of a run that failed, or still runs, is not what its settings achieve. */
        if (run->succeeded == ANSWER_NO || place >= MOST_NAMED_COLUMNS)
            continue;
        while (group->results.count <= place)
            *ARRAY_PUSH(group->results) = (struct mean){0};
        mean_add(&group->results.items[place], result->value);
    }
}

int grouping_check(const struct grouping *groups, const struct seen_names *tags, struct error *err)
{
    ARRAY_EACH (key, groups->keys)
        if (!seen_names_find(tags, *key))
            return error_set(err, "--group-by takes name, array, tag or a tag's key, and no run has the tag '%s'",
                             *key);
    return 0;
}

static int compare_groups(const void *first, const void *second)
{
    const struct totals_group *a = first, *b = second;
    int order = 0;
    for (size_t i = 0; i < a->tags.count && i < b->tags.count && !order; i++) {
        order = compare_keys(&a->tags.items[i], &b->tags.items[i]);
        order = order ? order : tag_values_compare(a->tags.items[i].value, b->tags.items[i].value);
    }
    if (!order && a->tags.count && b->tags.count)
        order = (a->tags.count > b->tags.count) - (a->tags.count < b->tags.count);
    return order ? order : totals_compare_names(a->group, b->group);
}

static void finish_group(struct totals_group *finished, struct group *group, const struct seen_names *results)
{
    totals_group_init(finished);
    text_set(&finished->group, group->name);
    finished->tags = group->tags;
    group->tags = (struct tags){0};
    sums_finish(&group->sums, &finished->sum);
    ARRAY_EACH (mean, group->results)
        if (mean->spread.count)
            *ARRAY_PUSH(finished->results) =
                (struct totals_result){xstrdup(results->items[mean - group->results.items].name), mean_value(mean),
                                       mean_deviation(mean), (int)mean->spread.count};
}

static int compare_starts(const void *first, const void *second)
{
    const struct totals_row *a = first, *b = second;
    int order = a->started && b->started ? strcmp(a->started, b->started) : !a->started - !b->started;
    if (!order)
        order = totals_compare_names(a->shared->name, b->shared->name);
    return order ? order : totals_compare_names(a->id, b->id);
}

/* Keeps the order of the rows within each group. */
static void gather_by_group(struct totals_rows *rows, const struct totals_report *report)
{
    struct text_index places = {0};
    size_t *next_row = xcalloc(report->groups.count + 1, sizeof(*next_row));
    for (size_t i = 0; i < report->groups.count; i++) {
        text_index_add(&places, text_or(report->groups.items[i].group, ""), i);
        next_row[i + 1] = next_row[i] + (size_t)report->groups.items[i].sum.run_count;
    }
    struct totals_row *unsorted = xmemdup(rows->items, rows->count * sizeof(*unsorted));
    for (const struct totals_row *row = unsorted; row < unsorted + rows->count; row++)
        rows->items[next_row[text_index_add(&places, text_or(row->shared->group, ""), 0)]++] = *row;
    free(unsorted);
    free(next_row);
    text_index_free(&places);
}

void grouping_finish(struct grouping *groups, const struct order *order, struct totals_rows *rows,
                     struct totals_report *report)
{
    ARRAY_EACH (group, *groups)
        finish_group(ARRAY_PUSH(report->groups), group, &rows->results);
    ARRAY_SORT(report->groups, compare_groups);
    order_sort_groups(order, report->groups.items, report->groups.count);
    ARRAY_SORT(*rows, compare_starts);
    order_sort_rows(order, rows->items, rows->count);
    if (report->groups.count)
        gather_by_group(rows, report);
}

void grouping_free(struct grouping *groups)
{
    ARRAY_EACH (group, *groups) {
        free(group->name);
        tags_free(&group->tags);
        sums_free(&group->sums);
        free(group->results.items);
    }
    free(groups->items);
    name_list_free(&groups->keys);
    text_index_free(&groups->places);
    text_index_free(&groups->names);
}
