/* A row for each run, then for each group, then the total. An unknown figure is an empty cell. */
#include "analysis/totals/grouping.h"
#include "base/decimal.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "report/markup.h"
#include "report/totals/writers.h"

#include <math.h>

#define FIRST_COLUMNS "kind,group,name,id,started,state,exit_code,array_job_id,array_task_id,run_count,tags,"
#define DEVIATION_PREFIX "deviation:"

/* The amounts from this one on come after the texts, for scripts that take the earlier columns by their places. */
#define FIRST_LATE_AMOUNT FIELD_OF(amounts, gpu_kwh)

struct sheet {
    struct buffer text;
    const struct totals_rows *rows;
    bool has_deviations;
};

static void append_number(struct buffer *out, double value)
{
    if (isfinite(value))
        buffer_printf(out, "%.12g", round_for_storage(value));
    buffer_add(out, ",");
}

static void append_exact(struct buffer *out, double value)
{
    json_t *number = json_exact(value);
    if (isfinite(value))
        json_append_compact(out, number);
    buffer_add(out, ",");
    json_decref(number);
}

static void append_text(struct buffer *out, const char *text)
{
    csv_append_cell(out, text_or(text, ""));
}

static void append_names(struct buffer *out, const char *prefix, const struct seen_names *names)
{
    for (size_t i = 0; i < seen_names_columns(names); i++) {
        char *heading = xformat("%s%s", prefix, names->items[i].name);
        append_text(out, heading);
        free(heading);
    }
}

static void append_headings(struct sheet *sheet)
{
    struct buffer *out = &sheet->text;
    buffer_add(out, FIRST_COLUMNS);
    FIELD_EACH (field, amounts_type()) {
        buffer_add(out, field == FIRST_LATE_AMOUNT ? "currency,quality,methods," : "");
        append_text(out, field->name);
    }
    buffer_add(out, "succeeded,round_count,round_seconds,");
    append_names(out, TAG_PREFIX, &sheet->rows->tags);
    append_names(out, RESULT_PREFIX, &sheet->rows->results);
    if (sheet->has_deviations)
        append_names(out, DEVIATION_PREFIX, &sheet->rows->results);
    out->data[out->size - 1] = '\n';
}

static void append_tags(struct sheet *sheet, const struct totals_run *row)
{
    for (size_t i = 0; i < seen_names_columns(&sheet->rows->tags); i++) {
        const char *value = text_or(tags_get(&row->tags, sheet->rows->tags.items[i].name), "");
        /* A negative number is no formula. */
        if (decimal_parse(value, &(struct decimal){0}))
            buffer_printf(&sheet->text, "%s,", value);
        else
            append_text(&sheet->text, value);
    }
}

static void append_results(struct sheet *sheet, const struct totals_run *row, bool are_deviations)
{
    for (size_t i = 0; i < seen_names_columns(&sheet->rows->results); i++) {
        const struct totals_result *result = totals_run_result(row, sheet->rows->results.items[i].name);
        append_exact(&sheet->text, !result ? NAN : are_deviations ? result->deviation : result->value.value);
    }
}

static void add_quality(struct buffer *list, const char *prefix, const char *name, struct figure figure)
{
    if (figure.quality != QUALITY_MEASURED)
        buffer_printf(list, "%s%s%s=%s", list->size ? " " : "", prefix, name, quality_name(figure.quality));
}

static void append_qualities(struct buffer *out, const struct totals_run *row)
{
    struct buffer list = {0};
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        add_quality(&list, "", amounts_type()->fields[i].name, *amount_at(&row->amounts, i));
    ARRAY_EACH (result, row->results)
        add_quality(&list, RESULT_PREFIX, result->name, result->value);
    append_text(out, list.data);
    buffer_free(&list);
}

static void append_row(struct sheet *sheet, const char *kind, const struct totals_run *row, int run_count,
                       const char *methods)
{
    struct buffer *out = &sheet->text, tags = {0};
    const char *const first[] = {kind, row->group, row->name, row->id, row->started, run_state_name(row->state)};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        append_text(out, first[i]);
    append_number(out, number_of(row->exit_code));
    append_text(out, row->array_job_id);
    append_text(out, row->array_task_id);
    append_number(out, number_of(run_count));
    if (run_count == NO_INTEGER)
        totals_append_tags(&tags, &row->tags);
    append_text(out, tags.data);
    const struct field *first_late = FIRST_LATE_AMOUNT;
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        if (&amounts_type()->fields[i] == first_late) {
            append_text(out, row->currency);
            append_qualities(out, row);
            append_text(out, methods);
        }
        append_number(out, amount_at(&row->amounts, i)->value);
    }
    append_text(out, row->succeeded == ANSWER_UNKNOWN ? "" : row->succeeded == ANSWER_YES ? "true" : "false");
    append_number(out, number_of(row->round_count));
    append_number(out, row->round_seconds);
    append_tags(sheet, row);
    append_results(sheet, row, false);
    if (sheet->has_deviations)
        append_results(sheet, row, true);
    out->data[out->size - 1] = '\n';
    buffer_free(&tags);
}

void totals_as_csv(FILE *out, const struct totals_table *table)
{
    struct sheet sheet = {.rows = &table->rows, .has_deviations = table->report.groups.count > 0};
    ARRAY_EACH (row, table->rows)
        sheet.has_deviations |= row->rounds != NULL;
    append_headings(&sheet);
    ARRAY_EACH (row, table->rows) {
        struct totals_run run = totals_row_expand(row);
        append_row(&sheet, "run", &run, NO_INTEGER, NULL);
        totals_flush(out, &sheet.text);
    }
    ARRAY_EACH (group, table->report.groups) {
        struct totals_run sum = totals_group_expand(group);
        append_row(&sheet, "group", &sum, group->sum.run_count, NULL);
    }
    struct totals_run total = totals_sum_expand(&table->report.total);
    append_row(&sheet, "total", &total, table->report.total.run_count, table->report.methods);
    totals_flush(out, &sheet.text);
    buffer_free(&sheet.text);
}
