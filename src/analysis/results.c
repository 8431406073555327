#include "analysis/results.h"

#include "analysis/quality.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

static void join_row(struct result_rows *rows, const struct result_row *more)
{
    size_t place = text_index_add(&rows->places, more->name, rows->all.count);
    if (place == rows->all.count) {
        *ARRAY_PUSH(rows->all) = *more;
        rows->all.items[place].name = xstrdup(more->name);
        return;
    }
    struct result_row *row = &rows->all.items[place];
    row->values += more->values;
    row->least = fmin(row->least, more->least);
    row->most = fmax(row->most, more->most);
    /* Equal values must keep their last digit, and the largest must not overflow. */
    double share = (double)more->values / (double)row->values;
    if (row->mean.value != more->mean.value)
        row->mean.value = row->mean.value * (1 - share) + more->mean.value * share;
    row->mean = figure_no_better_than(row->mean, more->mean);
}

static void add_value(struct result_rows *rows, const char *name, struct figure value)
{
    join_row(rows, &(struct result_row){(char *)name, value, value.value, value.value, 1});
}

void result_rows_of_node(struct result_rows *rows, const struct node *node)
{
    ARRAY_EACH (record, node->records.of.result) {
        struct figure value = figure_or(record->value, record->is_infinite ? "its last value was infinite"
                                                                           : "its last value was NaN or no number");
        add_value(rows, entity_name(record->id), quality_of_sampled(node, value));
    }
}

void result_rows_join(struct result_rows *rows, const struct result_rows *more)
{
    ARRAY_EACH (row, more->all)
        join_row(rows, row);
}

static void add_result(struct summary *summary, const char *name, struct figure value)
{
    struct summary_result *result = summary_result_init(ARRAY_PUSH(summary->results));
    text_set(&result->name, name);
    result->value = value;
}

void result_rows_finish(const struct result_rows *rows, struct summary *summary, struct figure coverage)
{
    ARRAY_EACH (row, rows->all) {
        struct figure value = figure_no_better_than(row->mean, coverage);
        if (row->least < row->most)
            value = figure_label(value, QUALITY_ESTIMATED, "it is the mean of %zu ranks, which gave %s to %s",
                                 row->values, format_result_beside(row->least, row->most).text,
                                 format_result_beside(row->most, row->least).text);
        add_result(summary, row->name, value);
    }
}

void result_rows_free(struct result_rows *rows)
{
    ARRAY_EACH (row, rows->all)
        free(row->name);
    free(rows->all.items);
    text_index_free(&rows->places);
}

/* A round that failed may have stopped at any score, so it counts only where all failed. */
void results_join_rounds(struct summary *summary)
{
    struct result_rows rows = {0};
    size_t succeeded = 0, counted = 0;
    ARRAY_EACH (round, summary->rounds)
        succeeded += round_succeeded(summary, round);
    ARRAY_EACH (round, summary->rounds) {
        if (succeeded && !round_succeeded(summary, round))
            continue;
        counted++;
        ARRAY_EACH (result, round->results) {
            struct figure value = result->value;
            if (value.quality != QUALITY_MEASURED)
                value = figure_label(figure_measured(0), value.quality, "in round %d, %s", integer_or(round->round, 0),
                                     figure_reason(value));
            value.value = result->value.value;
            add_value(&rows, result->name, value);
        }
    }
    ARRAY_EACH (result, summary->results)
        summary_result_free(result);
    summary->results.count = 0;
    ARRAY_EACH (row, rows.all)
        add_result(summary, row->name,
                   row->values == counted ? row->mean
                                          : figure_label(row->mean, QUALITY_PARTIAL, "only %zu of %zu rounds gave it",
                                                         row->values, counted));
    result_rows_free(&rows);
}
