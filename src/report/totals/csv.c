/* A row for each run, then for each group, then the total. An unknown figure is an empty cell. */
#include "base/text.h"
#include "base/units.h"
#include "report/markup.h"
#include "report/totals/writers.h"

#include <math.h>

#define FIRST_COLUMNS "kind,group,name,id,started,state,exit_code,array_job_id,array_task_id,run_count,tags,"

/* The GPUs' energy comes last, for scripts that take the other columns by their places. */
#define LAST_AMOUNT FIELD_OF(amounts, gpu_kwh)

static void append_number(struct buffer *out, double value)
{
    if (isfinite(value))
        buffer_printf(out, "%.12g", round_for_storage(value));
    buffer_add(out, ",");
}

static void append_text(struct buffer *out, const char *text)
{
    csv_append_cell(out, text_or(text, ""));
}

static void append_row(struct buffer *out, const char *kind, const struct totals_run *row, int run_count,
                       const char *methods)
{
    struct buffer tags = {0}, qualities = {0};
    const char *const first[] = {kind, row->group, row->name, row->id, row->started, run_state_name(row->state)};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        append_text(out, first[i]);
    append_number(out, number_of(row->exit_code));
    append_text(out, row->array_job_id);
    append_text(out, row->array_task_id);
    append_number(out, number_of(run_count));
    totals_append_tags(&tags, &row->tags);
    append_text(out, tags.data);
    const struct field *last = LAST_AMOUNT;
    FIELD_EACH (field, amounts_type()) {
        struct figure amount = value_figure((struct value){field, (void *)&row->amounts});
        if (field != last)
            append_number(out, amount.value);
        if (amount.quality != QUALITY_MEASURED)
            buffer_printf(&qualities, "%s%s=%s", qualities.size ? " " : "", field->name, quality_name(amount.quality));
    }
    append_text(out, row->currency);
    append_text(out, qualities.data);
    append_text(out, methods);
    append_number(out, row->amounts.gpu_kwh.value);
    out->data[out->size - 1] = '\n';
    buffer_free(&tags);
    buffer_free(&qualities);
}

static void append_sum(struct buffer *out, const char *kind, char *group, const struct totals_sum *sum,
                       const char *methods)
{
    struct totals_run row;
    totals_run_init(&row);
    row.group = group;
    row.currency = sum->currency;
    row.amounts = sum->amounts;
    append_row(out, kind, &row, sum->run_count, methods);
}

void totals_as_csv(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    buffer_add(&text, FIRST_COLUMNS);
    FIELD_EACH (field, amounts_type())
        if (field != LAST_AMOUNT)
            append_text(&text, field->name);
    buffer_printf(&text, "currency,quality,methods,%s\n", LAST_AMOUNT->name);
    ARRAY_EACH (row, table->rows) {
        struct totals_run run = totals_row_expand(row);
        append_row(&text, "run", &run, NO_INTEGER, NULL);
        totals_flush(out, &text);
    }
    ARRAY_EACH (group, table->report.groups)
        append_sum(&text, "group", group->group, &group->sum, NULL);
    append_sum(&text, "total", NULL, &table->report.total, table->report.methods);
    totals_flush(out, &text);
    buffer_free(&text);
}
