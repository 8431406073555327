#include "report/totals/view.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/field_words.h"

#include <stdio.h>

static const struct column {
    const char *heading;
    enum amount amount;
    struct quantity (*format)(double value);
} columns[LEDGER_COLUMNS] = {
    {"Run"},
    {"State"},
    {"Time", AMOUNT_WALL_SECONDS, format_duration},
    {"CPU-hours", AMOUNT_CPU_HOURS, format_number},
    {"GPU-hours", AMOUNT_GPU_HOURS, format_number},
    {"kWh", AMOUNT_FACILITY_KWH, format_number},
    {"CO2", AMOUNT_CO2_GRAMS, format_mass},
    {"Cost", AMOUNT_COST, format_number},
};

static void append_figure(struct buffer *out, struct figure figure, const struct column *column, const char *currency)
{
    if (!figure_known(figure))
        buffer_add(out, "-");
    else
        buffer_printf(out, "%s%s%s%s", quality_mark(figure.quality), column->format(figure.value).text,
                      *currency ? " " : "", currency);
}

static void append_sum(struct buffer *cell, const json_t *sums, const char *pointer, const struct column *column)
{
    const json_t *costs = column->amount == AMOUNT_COST ? json_at(json_at(sums, pointer), "costs") : NULL;
    for (size_t i = 0; i < json_array_size(costs); i++) {
        buffer_add(cell, i ? " + " : "");
        append_figure(cell, summary_figure(sums, "%s/costs/%zu/cost", pointer, i), column,
                      json_text_at(json_array_get(costs, i), "currency", ""));
    }
    if (!cell->size)
        append_figure(cell, summary_figure(sums, "%s/%s", pointer, amount_keys[column->amount]), column, "");
}

static void fill_sums(struct totals_line *line, const json_t *sums, size_t group)
{
    char pointer[48] = "/total";
    if (line->kind == LEDGER_GROUP)
        snprintf(pointer, sizeof(pointer), "/groups/%zu", group);
    const json_t *row = json_at(sums, pointer);
    int runs = json_int_at(row, "run_count", 0);
    buffer_add(&line->cells[0], line->kind == LEDGER_TOTAL ? "Total" : json_text_at(row, "group", "(none)"));
    buffer_printf(&line->cells[1], "%d run%s", runs, PLURAL(runs));
    for (size_t i = LEDGER_TEXT_COLUMNS; i < LEDGER_COLUMNS; i++)
        append_sum(&line->cells[i], sums, pointer, &columns[i]);
}

static void fill_run(struct totals_line *line, const struct totals_row *row)
{
    const char *id = row->id ? row->id : "";
    buffer_printf(&line->cells[0], "%s%s%s", json_text_at(row->about, "name", "?"), *id ? "/" : "", id);
    buffer_add(&line->cells[1], field_run_state(row->about).text);
    for (size_t i = LEDGER_TEXT_COLUMNS; i < LEDGER_COLUMNS; i++)
        append_figure(&line->cells[i], totals_row_amount(row, columns[i].amount), &columns[i],
                      columns[i].amount == AMOUNT_COST ? json_text_at(row->about, "currency", "") : "");
}

static void fill_next(struct totals_view *view)
{
    struct totals_line *line = &view->line;
    const json_t *sums = view->table->sums, *group = json_array_get(json_object_get(sums, "groups"), view->groups);
    if (!view->lines++) {
        for (size_t i = 0; i < LEDGER_COLUMNS; i++)
            buffer_add(&line->cells[i], columns[i].heading);
    } else if (group && view->runs_in_group == (size_t)json_int_at(group, "run_count", 0)) {
        line->kind = LEDGER_GROUP;
        view->runs_in_group = 0;
        fill_sums(line, sums, view->groups++);
    } else if (view->runs < view->table->rows->count) {
        line->kind = LEDGER_RUN;
        view->runs_in_group++;
        fill_run(line, &view->table->rows->items[view->runs++]);
    } else {
        line->kind = LEDGER_TOTAL;
        fill_sums(line, sums, 0);
    }
}

const struct totals_line *totals_view_next(struct totals_view *view)
{
    struct totals_line *line = &view->line;
    if (line->kind == LEDGER_TOTAL) {
        for (size_t i = 0; i < LEDGER_COLUMNS; i++)
            buffer_free(&line->cells[i]);
        return NULL;
    }
    for (size_t i = 0; i < LEDGER_COLUMNS; i++)
        buffer_truncate(&line->cells[i], 0);
    fill_next(view);
    for (size_t i = 0; i < LEDGER_COLUMNS; i++)
        text_make_printable(line->cells[i].data);
    return line;
}

char *totals_notes(const struct totals_table *table)
{
    struct buffer out = {0};
    struct figure previous = {0};
    buffer_printf(&out, "Marks: ~ estimated, > partial, ? suspect, - unknown. The energy is %s, with overhead and PUE.",
                  table->energy_words);
    for (const struct column *column = columns + LEDGER_TEXT_COLUMNS; column < columns + LEDGER_COLUMNS; column++) {
        bool is_cost = column->amount == AMOUNT_COST;
        struct figure total =
            summary_figure(table->sums, "/total/%s%s", is_cost ? "costs/0/" : "", amount_keys[column->amount]);
        if (total.quality < QUALITY_PARTIAL || (is_cost && !figure_known(total)))
            continue;
        if (text_equal(figure_reason(total), figure_reason(previous)))
            buffer_printf(&out, " %s: likewise.", column->heading);
        else
            buffer_printf(&out, " %s: %s.", column->heading, figure_reason(total));
        previous = total;
    }
    text_make_printable(out.data);
    return buffer_take(&out);
}
