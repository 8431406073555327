#include "report/totals/view.h"

#include "base/text.h"
#include "report/field_words.h"

static const size_t shown_amounts[TOTALS_COLUMNS] = {
    [TOTALS_TEXT_COLUMNS] = offsetof(struct amounts, wall_seconds),
    offsetof(struct amounts, cpu_hours),
    offsetof(struct amounts, gpu_hours),
    offsetof(struct amounts, facility_kwh),
    offsetof(struct amounts, co2_grams),
    offsetof(struct amounts, cost),
};

static struct value amount_in_column(const struct amounts *amounts, size_t column)
{
    return value_at(amounts_type(), amounts, shown_amounts[column]);
}

static void append_figure(struct buffer *out, struct figure figure, enum unit unit, const char *currency)
{
    if (!figure_known(figure)) {
        buffer_add(out, "-");
        return;
    }
    buffer_printf(out, "%s%s", quality_mark(figure.quality), unit_quantity(unit, figure.value, NULL).text);
    if (unit == UNIT_MONEY && currency && *currency)
        buffer_printf(out, " %s", currency);
}

static void fill_headings(struct totals_line *line)
{
    buffer_add(&line->cells[0], "Run");
    buffer_add(&line->cells[1], "State");
    for (size_t i = TOTALS_TEXT_COLUMNS; i < TOTALS_COLUMNS; i++)
        buffer_add(&line->cells[i], amount_in_column(NULL, i).field->label);
}

static void fill_sum(struct totals_line *line, const char *label, const struct totals_sum *sum)
{
    buffer_add(&line->cells[0], label);
    buffer_printf(&line->cells[1], "%d run%s", sum->run_count, PLURAL(sum->run_count));
    for (size_t i = TOTALS_TEXT_COLUMNS; i < TOTALS_COLUMNS; i++) {
        struct value amount = amount_in_column(&sum->amounts, i);
        struct buffer *cell = &line->cells[i];
        for (size_t j = 0; amount.field->unit == UNIT_MONEY && j < sum->costs.count; j++) {
            buffer_add(cell, j ? " + " : "");
            append_figure(cell, sum->costs.items[j].cost, UNIT_MONEY, sum->costs.items[j].currency);
        }
        if (!cell->size)
            append_figure(cell, value_figure(amount), amount.field->unit, NULL);
    }
}

static void fill_run(struct totals_line *line, const struct totals_row *row)
{
    struct totals_run run = totals_row_expand(row);
    const char *id = text_or(run.id, "");
    buffer_printf(&line->cells[0], "%s%s%s", text_or(run.name, "?"), *id ? "/" : "", id);
    buffer_add(&line->cells[1], run_state_words(run.state, run.exit_code, run.timed_out == ANSWER_YES).text);
    for (size_t i = TOTALS_TEXT_COLUMNS; i < TOTALS_COLUMNS; i++) {
        struct value amount = amount_in_column(&run.amounts, i);
        append_figure(&line->cells[i], value_figure(amount), amount.field->unit, run.currency);
    }
}

static void fill_next(struct totals_view *view)
{
    struct totals_line *line = &view->line;
    const struct totals_report *report = &view->table->report;
    const struct totals_group *group = view->groups < report->groups.count ? &report->groups.items[view->groups] : NULL;
    if (!view->lines++) {
        fill_headings(line);
    } else if (group && view->runs_in_group == (size_t)group->sum.run_count) {
        line->kind = TOTALS_GROUP;
        view->runs_in_group = 0;
        view->groups++;
        fill_sum(line, text_or(group->group, "(none)"), &group->sum);
    } else if (view->runs < view->table->rows.count) {
        line->kind = TOTALS_RUN;
        view->runs_in_group++;
        fill_run(line, &view->table->rows.items[view->runs++]);
    } else {
        line->kind = TOTALS_TOTAL;
        fill_sum(line, "Total", &report->total);
    }
}

const struct totals_line *totals_view_next(struct totals_view *view)
{
    struct totals_line *line = &view->line;
    if (line->kind == TOTALS_TOTAL) {
        for (size_t i = 0; i < TOTALS_COLUMNS; i++)
            buffer_free(&line->cells[i]);
        return NULL;
    }
    for (size_t i = 0; i < TOTALS_COLUMNS; i++)
        buffer_truncate(&line->cells[i], 0);
    fill_next(view);
    for (size_t i = 0; i < TOTALS_COLUMNS; i++)
        text_make_printable(line->cells[i].data);
    return line;
}

char *totals_notes(const struct totals_table *table)
{
    struct buffer out = {0};
    const struct totals_sum *sum = &table->report.total;
    struct figure previous = {0};
    buffer_printf(&out, "Marks: ~ estimated, > partial, ? suspect, - unknown. The energy is %s, with overhead and PUE.",
                  table->energy_words);
    for (size_t i = TOTALS_TEXT_COLUMNS; i < TOTALS_COLUMNS; i++) {
        struct value amount = amount_in_column(&sum->amounts, i);
        bool is_cost = amount.field->unit == UNIT_MONEY;
        struct figure total = is_cost && sum->costs.count ? sum->costs.items[0].cost : value_figure(amount);
        if (total.quality < QUALITY_PARTIAL || (is_cost && !figure_known(total)))
            continue;
        if (text_equal(figure_reason(total), figure_reason(previous)))
            buffer_printf(&out, " %s: likewise.", amount.field->label);
        else
            buffer_printf(&out, " %s: %s.", amount.field->label, figure_reason(total));
        previous = total;
    }
    text_make_printable(out.data);
    return buffer_take(&out);
}
