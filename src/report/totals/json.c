/* The runs and their quality are written one at a time, since a tree of them all would take gigabytes. */
#include "base/json.h"

#include "base/text.h"
#include "report/totals/writers.h"

#include <string.h>

/* A line break in JSON is never part of a string, so indenting its lines nests a value. */
static void append_nested(struct buffer *out, const json_t *value, const char *indent)
{
    struct buffer text = {0};
    json_append_indented(&text, value);
    for (const char *line = text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        buffer_append(out, line, (size_t)(end - line) + (end[1] != '\0'));
        buffer_add(out, end[1] ? indent : "");
    }
    buffer_free(&text);
}

static void write_runs(FILE *out, const struct totals_rows *rows)
{
    struct buffer text = {0};
    ARRAY_EACH (row, *rows) {
        json_t *entry = totals_row_json(row);
        buffer_add(&text, row == rows->items ? "[\n    " : ",\n    ");
        append_nested(&text, entry, "    ");
        totals_flush(out, &text);
        json_decref(entry);
    }
    fputs("\n  ]", out);
    buffer_free(&text);
}

static void write_quality(FILE *out, const struct totals_table *table)
{
    /* One run's figure most often has the label that the run before it had. */
    const json_t *last[AMOUNT_COUNT] = {0};
    struct buffer texts[AMOUNT_COUNT] = {0}, text = {0};
    const char *separator = "", *pointer;
    json_t *label;
    fputs("{", out);
    ARRAY_EACH (row, *table->rows) {
        for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++) {
            if (!row->labels[amount])
                continue;
            if (row->labels[amount] != last[amount]) {
                buffer_truncate(&texts[amount], 0);
                append_nested(&texts[amount], last[amount] = row->labels[amount], "    ");
            }
            fprintf(out, "%s\n    \"/runs/%td/%s\": %s", separator, row - table->rows->items, amount_keys[amount],
                    texts[amount].data);
            separator = ",";
        }
    }
    json_object_foreach (json_object_get(table->sums, "quality"), pointer, label) {
        buffer_printf(&text, "%s\n    \"%s\": ", separator, pointer);
        append_nested(&text, label, "    ");
        totals_flush(out, &text);
        separator = ",";
    }
    fputs("\n  }", out);
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        buffer_free(&texts[amount]);
    buffer_free(&text);
}

void totals_as_json(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    const char *separator = "{", *key;
    json_t *value;
    json_object_foreach (table->sums, key, value) {
        fprintf(out, "%s\n  \"%s\": ", separator, key);
        if (text_equal(key, "runs"))
            write_runs(out, table->rows);
        else if (text_equal(key, "quality"))
            write_quality(out, table);
        else
            append_nested(&text, value, "  ");
        totals_flush(out, &text);
        separator = ",";
    }
    fputs("\n}\n", out);
    buffer_free(&text);
}
