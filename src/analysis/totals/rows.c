#include "analysis/totals/rows.h"

#include "base/text.h"
#include "model/object_key.h"

#include <math.h>
#include <string.h>

static const struct totals_run *share(struct totals_rows *rows, const struct totals_run *run)
{
    struct buffer *key = &rows->key;
    buffer_truncate(key, 0);
    object_append_key(key, totals_run_type(), run);
    /* Each reason is kept once, so its address stands for its text. */
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        const struct figure *amount = amount_at(&run->amounts, i);
        buffer_printf(key, "%d%p,", (int)amount->quality, (const void *)amount->why);
    }
    size_t place = text_index_add(&rows->shared_places, key->data, rows->shared.count);
    if (place == rows->shared.count)
        *ARRAY_PUSH(rows->shared) = totals_run_copy(xmalloc(sizeof(*run)), run);
    return rows->shared.items[place];
}

void totals_rows_add(struct totals_rows *rows, const struct summary_run *run, const struct amounts *amounts,
                     const char *group)
{
    struct totals_row row = {.id = text_duplicate(run->id), .started = text_duplicate(run->started)};
    /* The brief summary of a row of CodeCarbon's has no samples, and does not say how the run ended. */
    bool is_row_of_a_file = run->mode == MODE_TOTALS && run->samples.is_unset;
    struct totals_run common = {
        .name = run->name,
        .state = run->state,
        .exit_code = run->exit_code,
        .timed_out = is_row_of_a_file ? ANSWER_UNKNOWN : answer_of(run->timed_out),
        .tags = run->tags,
        .folder = run->folder,
        .array_job_id = run->scheduler.array_job_id,
        .array_task_id = run->scheduler.array_task_id,
        .currency = run->factors.price_unit,
        .group = (char *)group,
        .amounts = *amounts,
    };
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        row.values[i] = amount_at(amounts, i)->value;
        amount_at(&common.amounts, i)->value = NAN;
    }
    row.shared = share(rows, &common);
    *ARRAY_PUSH(*rows) = row;
}

struct totals_run totals_row_expand(const struct totals_row *row)
{
    struct totals_run run = *row->shared;
    run.id = row->id;
    run.started = row->started;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        amount_at(&run.amounts, i)->value = row->values[i];
    return run;
}

int totals_compare_names(const char *a, const char *b)
{
    return a == b ? 0 : a && b ? strverscmp(a, b) : !a - !b;
}

static int compare_rows(const void *first, const void *second)
{
    const struct totals_row *a = first, *b = second;
    int order = totals_compare_names(a->shared->group, b->shared->group);
    if (!order)
        order = a->started && b->started ? strcmp(a->started, b->started) : !a->started - !b->started;
    if (!order)
        order = totals_compare_names(a->shared->name, b->shared->name);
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
    ARRAY_EACH (run, rows->shared) {
        totals_run_free(*run);
        free(*run);
    }
    free((void *)rows->shared.items);
    text_index_free(&rows->shared_places);
    buffer_free(&rows->key);
}
