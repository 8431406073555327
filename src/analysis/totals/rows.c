#include "analysis/totals/rows.h"

#include "base/text.h"
#include "base/words.h"
#include "model/object_key.h"

#include <math.h>
#include <string.h>

static size_t shared_place(struct totals_rows *rows, const struct totals_run *run)
{
    /* No other run has its folder. */
    if (run->folder)
        return rows->shared.count;
    struct buffer *key = &rows->key;
    buffer_truncate(key, 0);
    object_append_key(key, totals_run_type(), run);
    /* Each reason is kept once, so its address stands for its text. */
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        const struct figure *amount = amount_at(&run->amounts, i);
        buffer_printf(key, "%d%p,", (int)amount->quality, (const void *)amount->why);
    }
    return text_index_add(&rows->shared_places, key->data, rows->shared.count);
}

static const struct totals_run *share(struct totals_rows *rows, const struct totals_run *run,
                                      const struct summary *summary)
{
    size_t place = summary->results.count ? rows->shared.count : shared_place(rows, run);
    if (place == rows->shared.count) {
        *ARRAY_PUSH(rows->shared) = totals_run_copy(xmalloc(sizeof(*run)), run);
        means_add_results(rows->shared.items[place], summary);
    }
    return rows->shared.items[place];
}

/* A log has no status, and neither has a process that jobmeter only attached to. */
static enum answer success_of(const struct summary_run *run)
{
    if (run->timed_out || integer_or(run->exit_code, 0) || (run_state_name(run->state) && run->state != RUN_COMPLETE))
        return ANSWER_NO;
    return run->exit_code == 0 ? ANSWER_YES : ANSWER_UNKNOWN;
}

const struct totals_row *totals_rows_add(struct totals_rows *rows, const struct summary *summary, const char *group)
{
    const struct summary_run *run = &summary->run;
    struct totals_row row = {.id = text_duplicate(run->id),
                             .started = text_duplicate(run->started),
                             .rounds = round_means_of(summary),
                             .place = rows->count};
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
        .amounts = amounts_of(summary),
        .succeeded = success_of(run),
        .round_count = row.rounds ? (int)summary->rounds.count : 1,
        .round_seconds = NAN,
    };
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        row.values[i] = amount_at(&common.amounts, i)->value;
        amount_at(&common.amounts, i)->value = NAN;
    }
    row.shared = share(rows, &common, summary);
    ARRAY_EACH (tag, row.shared->tags)
        seen_names_add(&rows->tags, tag->key, tag->value);
    ARRAY_EACH (result, row.shared->results)
        seen_names_add(&rows->results, result->name, NULL);
    *ARRAY_PUSH(*rows) = row;
    return &rows->items[row.place];
}

static void warn_of_names(struct name_list *warnings, const struct seen_names *names, const char *noun)
{
    if (seen_names_columns(names) < names->count)
        words_add(warnings, "Only the first %d of the %zu %s have a column. The runs' JSON has them all.",
                  MOST_NAMED_COLUMNS, names->count, noun);
}

void totals_rows_warn(const struct totals_rows *rows, struct name_list *warnings)
{
    warn_of_names(warnings, &rows->tags, "tags");
    warn_of_names(warnings, &rows->results, "results");
}

struct totals_run totals_row_expand(const struct totals_row *row)
{
    struct totals_run run = *row->shared;
    run.id = row->id;
    run.started = row->started;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        amount_at(&run.amounts, i)->value = row->values[i];
    run.round_seconds = (row->rounds ? &row->rounds->mean : &run.amounts)->wall_seconds.value;
    return run;
}

struct totals_run totals_sum_expand(const struct totals_sum *sum)
{
    struct totals_run run;
    totals_run_init(&run);
    run.currency = sum->currency;
    run.amounts = sum->amounts;
    run.round_count = sum->round_count;
    return run;
}

struct totals_run totals_group_expand(const struct totals_group *group)
{
    struct totals_run run = totals_sum_expand(&group->sum);
    run.group = group->group;
    run.tags = group->tags;
    run.results.items = group->results.items;
    run.results.count = group->results.count;
    return run;
}

const struct totals_result *totals_run_result(const struct totals_run *run, const char *name)
{
    ARRAY_EACH (result, run->results)
        if (text_equal(result->name, name))
            return result;
    return NULL;
}

int totals_compare_names(const char *a, const char *b)
{
    return a == b ? 0 : a && b ? strverscmp(a, b) : !a - !b;
}

void totals_rows_free(struct totals_rows *rows)
{
    ARRAY_EACH (row, *rows) {
        free(row->id);
        free(row->started);
        free(row->rounds);
    }
    free(rows->items);
    seen_names_free(&rows->tags);
    seen_names_free(&rows->results);
    ARRAY_EACH (run, rows->shared) {
        totals_run_free(*run);
        free(*run);
    }
    free((void *)rows->shared.items);
    text_index_free(&rows->shared_places);
    buffer_free(&rows->key);
}
