#include "report/totals/view.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/field_words.h"

#include <math.h>

#define UNKNOWN "-"

/* It is what one line shows: a run, or the sum of several. */
struct subject {
    struct totals_run run;
    const struct round_means *rounds;
    const struct totals_sum *sum;
};

static void append_unknown(struct totals_view *view, struct buffer *out)
{
    view->shows_quality[QUALITY_UNAVAILABLE] = true;
    buffer_add(out, UNKNOWN);
}

static void append_figure(struct totals_view *view, struct totals_cell *cell, struct figure figure, double deviation,
                          const char *currency)
{
    if (!figure_known(figure)) {
        append_unknown(view, &cell->text);
        return;
    }
    if (figure.quality == QUALITY_PARTIAL && cell->column->kind == COLUMN_RESULT) {
        view->shows_partial_result = true;
        buffer_add(&cell->text, PARTIAL_RESULT_MARK);
    } else {
        view->shows_quality[figure.quality] = true;
        buffer_add(&cell->text, quality_mark(figure.quality));
    }
    number_append(&cell->text, &cell->column->style, figure.value, deviation, currency);
}

static void fill_label(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    const struct totals_run *run = &subject->run;
    bool is_for_a_paper = view->form == TOTALS_FOR_A_PAPER;
    if (subject->sum) {
        buffer_add(&cell->text, view->line.kind == TOTALS_TOTAL ? "Total" : text_or(run->group, "(none)"));
        buffer_add(&cell->text, is_for_a_paper && view->columns.has_rounds ? ", all rounds" : "");
        return;
    }
    const char *id = is_for_a_paper && view->table->rows.count == 1 ? "" : text_or(run->id, "");
    buffer_printf(&cell->text, "%s%s%s", text_or(run->name, "?"), *id ? "/" : "", id);
}

static void fill_start(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    double unix_time = clock_parse(text_or(subject->run.started, ""));
    if (fabs(unix_time) >= 1)
        buffer_add(&cell->text, clock_format_local(unix_time, "%Y-%m-%d %H:%M").text);
    else if (!subject->sum)
        append_unknown(view, &cell->text);
}

static void fill_state(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    (void)view;
    const struct totals_run *run = &subject->run;
    if (subject->sum)
        buffer_printf(&cell->text, "%d run%s", subject->sum->run_count, PLURAL(subject->sum->run_count));
    else
        buffer_add(&cell->text, run_state_words(run->state, run->exit_code, run->timed_out == ANSWER_YES).text);
}

static void fill_tag(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    (void)view;
    if (!subject->sum)
        buffer_add(&cell->text, text_or(tags_get(&subject->run.tags, cell->column->name), UNKNOWN));
}

static void fill_result(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    const struct totals_result *result = totals_run_result(&subject->run, cell->column->name);
    if (view->line.kind == TOTALS_TOTAL)
        return;
    append_figure(view, cell, result ? result->value : figure_unset(), result ? result->deviation : NAN, NULL);
    view->shows_mean_of_runs |= result && subject->sum;
    if (result && subject->sum && result->count < subject->sum->run_count)
        buffer_printf(&cell->text, " (%d of %d)", result->count, subject->sum->run_count);
}

static void fill_rounds(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    (void)view;
    if (subject->rounds && subject->rounds->count < subject->run.round_count)
        buffer_printf(&cell->text, "%d of ", subject->rounds->count);
    buffer_printf(&cell->text, "%d", subject->run.round_count);
}

static void fill_mean_round(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    const struct round_means *rounds = subject->rounds;
    size_t place = totals_column_amount(cell->column);
    if (!subject->sum)
        append_figure(view, cell, *amount_at(rounds ? &rounds->mean : &subject->run.amounts, place),
                      rounds ? rounds->deviations[place] : NAN, subject->run.currency);
}

static void fill_amount(struct totals_view *view, struct totals_cell *cell, const struct subject *subject)
{
    if (view->form == TOTALS_FOR_A_PAPER && !subject->sum) {
        fill_mean_round(view, cell, subject);
    } else if (subject->sum && subject->sum->costs.count && cell->column->style.amount->unit == UNIT_MONEY) {
        ARRAY_EACH (cost, subject->sum->costs) {
            buffer_add(&cell->text, cell->text.size ? " + " : "");
            append_figure(view, cell, cost->cost, NAN, cost->currency);
        }
    } else {
        append_figure(view, cell, *amount_at(&subject->run.amounts, totals_column_amount(cell->column)), NAN,
                      subject->run.currency);
    }
}

static void (*const fillers[])(struct totals_view *view, struct totals_cell *cell, const struct subject *subject) = {
    [COLUMN_RUN] = fill_label,
    [COLUMN_STARTED] = fill_start,
    [COLUMN_STATE] = fill_state,
    [COLUMN_TAG] = fill_tag,
    [COLUMN_RESULT] = fill_result,
    [COLUMN_ROUNDS] = fill_rounds,
    [COLUMN_ROUND_TIME] = fill_mean_round,
    [COLUMN_AMOUNT] = fill_amount,
};

/* A part with only tags and results has nothing to add up. */
static bool has_total(const struct totals_view *view)
{
    const struct totals_line *line = &view->line;
    return !totals_form_is_list(view->form) &&
           (line->cells.count == view->columns.count || !line->cells.items[line->cells.count - 1].column->name);
}

/* Sets the kind of the next line and what it shows, or returns false after the last. */
static bool advance(struct totals_view *view, struct subject *subject)
{
    enum totals_line_kind *kind = &view->line.kind;
    const struct totals_report *report = &view->table->report;
    const struct totals_group *group = view->groups < report->groups.count ? &report->groups.items[view->groups] : NULL;
    if (!view->lines++) {
        *kind = TOTALS_HEADINGS;
    } else if (group && view->runs_in_group == (size_t)group->sum.run_count) {
        *kind = TOTALS_GROUP;
        view->runs_in_group = 0;
        view->groups++;
        *subject = (struct subject){totals_group_expand(group), .sum = &group->sum};
    } else if (view->runs < view->table->rows.count) {
        const struct totals_row *row = &view->table->rows.items[view->runs++];
        *kind = TOTALS_RUN;
        view->runs_in_group++;
        *subject = (struct subject){totals_row_expand(row), row->rounds};
    } else if (*kind != TOTALS_TOTAL && has_total(view)) {
        *kind = TOTALS_TOTAL;
        *subject = (struct subject){totals_sum_expand(&report->total), .sum = &report->total};
    } else {
        return false;
    }
    return true;
}

const struct totals_line *totals_view_next(struct totals_view *view)
{
    struct totals_line *line = &view->line;
    struct subject subject = {0};
    if (!advance(view, &subject))
        return NULL;
    line->is_sum = subject.sum != NULL;
    line->is_failure = subject.run.succeeded == ANSWER_NO;
    ARRAY_EACH (cell, line->cells) {
        buffer_truncate(&cell->text, 0);
        buffer_add(&cell->text, line->kind == TOTALS_HEADINGS ? cell->column->heading : "");
        if (line->kind != TOTALS_HEADINGS)
            fillers[cell->column->kind](view, cell, &subject);
        text_make_printable(cell->text.data);
    }
    return line;
}

void totals_view_begin(struct totals_view *view, const struct totals_table *table, enum totals_form form)
{
    *view = (struct totals_view){table, form, totals_columns_choose(table, form)};
    ARRAY_EACH (column, view->columns)
        *ARRAY_PUSH(view->line.cells) = (struct totals_cell){column};
}

static void drop_cells(struct totals_line *line)
{
    ARRAY_EACH (cell, line->cells)
        buffer_free(&cell->text);
    line->cells.count = 0;
}

void totals_view_narrow(struct totals_view *view, const struct integers *places)
{
    drop_cells(&view->line);
    ARRAY_EACH (place, *places)
        *ARRAY_PUSH(view->line.cells) = (struct totals_cell){&view->columns.items[*place]};
    view->lines = view->runs = view->groups = view->runs_in_group = 0;
}

void totals_view_free(struct totals_view *view)
{
    drop_cells(&view->line);
    free(view->line.cells.items);
    totals_columns_free(&view->columns);
}
