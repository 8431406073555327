#include "analysis/totals/rows.h"

#include "base/json.h"
#include "base/text.h"

#include <string.h>

static const char *const run_fields[] = {
    "name", "state", "exit_code", "timed_out", "tags", "folder", "scheduler/array_job_id", "scheduler/array_task_id"};

/* Takes over `about`. */
static const json_t *share_about(struct totals_rows *rows, json_t *about)
{
    const json_t *shared = rows->count ? rows->items[rows->count - 1].about : NULL;
    if (!json_equal(shared, about)) {
        struct buffer key = {0};
        json_append_compact(&key, about);
        rows->abouts = rows->abouts ? rows->abouts : json_object();
        if (!json_object_get(rows->abouts, key.data))
            json_object_set_new_nocheck(rows->abouts, key.data, json_deep_copy(about));
        shared = json_object_get(rows->abouts, key.data);
        buffer_free(&key);
    }
    json_decref(about);
    return shared;
}

static const json_t *share_label(struct totals_rows *rows, const struct figure *figure)
{
    if (figure->quality == QUALITY_MEASURED)
        return NULL;
    json_t **labels = &rows->labels[figure->quality];
    *labels = *labels ? *labels : json_object();
    if (!json_object_get(*labels, figure_reason(*figure)))
        json_object_set_new_nocheck(
            *labels, figure_reason(*figure),
            json_pack("{ssso}", "label", quality_name(figure->quality), "reason", json_text(figure_reason(*figure))));
    return json_object_get(*labels, figure_reason(*figure));
}

static char *copy_of(const json_t *run, const char *key)
{
    const char *text = json_text_at(run, key, NULL);
    return text ? xstrdup(text) : NULL;
}

void totals_rows_add(struct totals_rows *rows, const json_t *summary, const struct amounts *amounts, json_t *group)
{
    const json_t *run = json_object_get(summary, "run");
    json_t *about = json_object();
    for (size_t i = 0; i < COUNT_OF(run_fields); i++)
        json_put(about, text_basename(run_fields[i]), json_incref(json_at(run, run_fields[i])));
    json_put_text(about, "currency", json_text_at(run, "factors/price_unit", NULL));
    json_put(about, "group", group);
    struct totals_row row = {share_about(rows, about), copy_of(run, "id"), copy_of(run, "started")};
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++) {
        row.amounts[amount] = amounts->of[amount].value;
        row.labels[amount] = share_label(rows, &amounts->of[amount]);
    }
    *ARRAY_PUSH(*rows) = row;
}

int totals_compare_names(const char *a, const char *b)
{
    return a && b ? strverscmp(a, b) : !a - !b;
}

static int compare_about(const struct totals_row *a, const struct totals_row *b, const char *key)
{
    return a->about == b->about
               ? 0
               : totals_compare_names(json_text_at(a->about, key, NULL), json_text_at(b->about, key, NULL));
}

static int compare_rows(const void *first, const void *second)
{
    const struct totals_row *a = first, *b = second;
    int order = compare_about(a, b, "group");
    if (!order)
        order = a->started && b->started ? strcmp(a->started, b->started) : !a->started - !b->started;
    if (!order)
        order = compare_about(a, b, "name");
    return order ? order : totals_compare_names(a->id, b->id);
}

void totals_rows_sort(struct totals_rows *rows)
{
    if (rows->count)
        qsort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
}

void totals_rows_free(struct totals_rows *rows)
{
    ARRAY_EACH (row, *rows) {
        free(row->id);
        free(row->started);
    }
    free(rows->items);
    json_decref(rows->abouts);
    for (size_t i = 0; i < COUNT_OF(rows->labels); i++)
        json_decref(rows->labels[i]);
}

struct figure totals_row_amount(const struct totals_row *row, enum amount amount)
{
    return summary_labelled(row->amounts[amount], row->labels[amount]);
}

json_t *totals_row_json(const struct totals_row *row)
{
    json_t *entry = json_object();
    json_object_set(entry, "name", json_object_get(row->about, "name"));
    json_put_text(entry, "id", row->id);
    json_put_text(entry, "started", row->started);
    json_object_update(entry, (json_t *)row->about);
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        json_put_number(entry, amount_keys[amount], row->amounts[amount]);
    return entry;
}
