/* A row for each run, then for each group, then the total. An unknown figure is an empty cell. */
#include "analysis/totals/sums.h"
#include "analysis/totals/totals.h"
#include "base/json.h"
#include "base/memory.h"
#include "report/markup.h"
#include "report/totals/writers.h"

static const char *const fields[] = {"group",        "name",          "id",       "started", "state", "exit_code",
                                     "array_job_id", "array_task_id", "run_count"};

static void append_value(struct buffer *out, const json_t *value)
{
    if (json_is_number(value))
        buffer_printf(out, "%.12g,", json_number_value(value));
    else
        csv_append_cell(out, json_text_at(value, "", ""));
}

/* Empties `text`. */
static void append_words(struct buffer *out, struct buffer *text)
{
    csv_append_cell(out, buffer_text(text));
    buffer_free(text);
}

static void append_row(struct buffer *out, const char *kind, const json_t *row, const enum quality *qualities,
                       const char *methods)
{
    struct buffer tags = {0}, labels = {0};
    csv_append_cell(out, kind);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        append_value(out, json_object_get(row, fields[i]));
    totals_append_tags(&tags, json_object_get(row, "tags"));
    append_words(out, &tags);
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++) {
        if (amount != AMOUNT_GPU_KWH)
            append_value(out, json_object_get(row, amount_keys[amount]));
        if (qualities[amount] != QUALITY_MEASURED)
            buffer_printf(&labels, "%s%s=%s", labels.size ? " " : "", amount_keys[amount],
                          quality_name(qualities[amount]));
    }
    append_value(out, json_object_get(row, "currency"));
    append_words(out, &labels);
    csv_append_cell(out, methods);
    append_value(out, json_object_get(row, amount_keys[AMOUNT_GPU_KWH]));
    out->data[out->size - 1] = '\n';
}

static void append_run(struct buffer *out, const struct totals_row *row)
{
    enum quality qualities[AMOUNT_COUNT];
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        qualities[amount] = totals_row_amount(row, amount).quality;
    json_t *entry = totals_row_json(row);
    append_row(out, "run", entry, qualities, "");
    json_decref(entry);
}

static void append_sum(struct buffer *out, const json_t *sums, const char *kind, const char *pointer,
                       const char *methods)
{
    enum quality qualities[AMOUNT_COUNT];
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        qualities[amount] = summary_figure(sums, "%s/%s", pointer, amount_keys[amount]).quality;
    append_row(out, kind, json_at(sums, pointer), qualities, methods);
}

void totals_as_csv(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    buffer_add(&text, "kind,");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        csv_append_cell(&text, fields[i]);
    buffer_add(&text, "tags,");
    /* The GPUs' energy comes last, for scripts that take the other columns by their places. */
    for (enum amount amount = 0; amount < AMOUNT_GPU_KWH; amount++)
        csv_append_cell(&text, amount_keys[amount]);
    buffer_printf(&text, "currency,quality,methods,%s\n", amount_keys[AMOUNT_GPU_KWH]);
    ARRAY_EACH (row, *table->rows) {
        append_run(&text, row);
        totals_flush(out, &text);
    }
    for (size_t i = 0; i < json_array_size(json_object_get(table->sums, "groups")); i++) {
        char *pointer = xformat("/groups/%zu", i);
        append_sum(&text, table->sums, "group", pointer, "");
        free(pointer);
    }
    append_sum(&text, table->sums, "total", "/total", json_text_at(table->sums, "methods", ""));
    totals_flush(out, &text);
    buffer_free(&text);
}
