/* A row for each run, then for each group, then the total. An unknown figure is an empty cell. */
#include "analysis/ledger/ledger.h"
#include "analysis/ledger/sums.h"
#include "base/json.h"
#include "base/memory.h"
#include "formats/ledger/ledger_format.h"
#include "formats/markup.h"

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

static void append_row(struct buffer *out, const json_t *table, const char *kind, const char *pointer,
                       const char *methods)
{
    const json_t *row = json_at(table, pointer);
    struct buffer tags = {0}, labels = {0};
    csv_append_cell(out, kind);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        append_value(out, json_object_get(row, fields[i]));
    ledger_append_tags(&tags, json_object_get(row, "tags"));
    append_words(out, &tags);
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++) {
        enum quality quality = summary_figure(table, "%s/%s", pointer, amount_keys[amount]).quality;
        append_value(out, json_object_get(row, amount_keys[amount]));
        if (quality != QUALITY_MEASURED)
            buffer_printf(&labels, "%s%s=%s", labels.size ? " " : "", amount_keys[amount], quality_name(quality));
    }
    append_value(out, json_object_get(row, "currency"));
    append_words(out, &labels);
    csv_append_cell(out, methods);
    out->data[out->size - 1] = '\n';
}

static void append_rows(struct buffer *out, const json_t *table, const char *kind, const char *list)
{
    for (size_t i = 0; i < json_array_size(json_object_get(table, list)); i++) {
        char *pointer = xformat("/%s/%zu", list, i);
        append_row(out, table, kind, pointer, "");
        free(pointer);
    }
}

void ledger_as_csv(struct buffer *out, const json_t *table)
{
    buffer_add(out, "kind,");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        csv_append_cell(out, fields[i]);
    buffer_add(out, "tags,");
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        csv_append_cell(out, amount_keys[amount]);
    buffer_add(out, "currency,quality,methods\n");
    append_rows(out, table, "run", "runs");
    append_rows(out, table, "group", "groups");
    append_row(out, table, "total", "/total", json_text_at(table, "methods", ""));
}
