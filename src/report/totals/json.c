/* The runs and their quality are written one at a time, since a tree of them all would take gigabytes. */
#include "base/json.h"

#include "model/object_json.h"
#include "report/totals/writers.h"

#include <string.h>

static void write_runs(FILE *out, const struct totals_rows *rows)
{
    struct buffer text = {0};
    ARRAY_EACH (row, *rows) {
        struct totals_run run = totals_row_expand(row);
        json_t *entry = object_to_json(totals_run_type(), &run, NULL);
        buffer_add(&text, row == rows->items ? "[\n    " : ",\n    ");
        json_append_nested(&text, entry, "    ");
        totals_flush(out, &text);
        json_decref(entry);
    }
    fputs("\n  ]", out);
    buffer_free(&text);
}

static void append_label(struct buffer *out, const struct figure *figure)
{
    json_t *label = quality_to_json(*figure);
    json_append_nested(out, label, "    ");
    json_decref(label);
}

static void append_labels_of_results(struct buffer *out, const struct totals_run *run, ptrdiff_t place,
                                     const char **separator)
{
    ARRAY_EACH (result, run->results) {
        if (result->value.quality == QUALITY_MEASURED)
            continue;
        buffer_printf(out, "%s\n    \"/runs/%td/results/%td/value\": ", *separator, place, result - run->results.items);
        append_label(out, &result->value);
        *separator = ",";
    }
}

static void write_quality(FILE *out, const struct totals_rows *rows, json_t *quality_of_sums)
{
    /* A run mostly shares its qualities with the run before it. */
    struct buffer labels[AMOUNT_COUNT] = {0}, text = {0};
    const char *separator = "", *pointer;
    json_t *label;
    fputs("{", out);
    ARRAY_EACH (row, *rows) {
        for (size_t i = 0; i < AMOUNT_COUNT; i++) {
            const struct figure *amount = amount_at(&row->shared->amounts, i);
            const struct figure *before = row == rows->items ? NULL : amount_at(&row[-1].shared->amounts, i);
            if (amount->quality == QUALITY_MEASURED)
                continue;
            if (!before || before->quality != amount->quality || before->why != amount->why) {
                buffer_truncate(&labels[i], 0);
                append_label(&labels[i], amount);
            }
            fprintf(out, "%s\n    \"/runs/%td/%s\": %s", separator, row - rows->items, amounts_type()->fields[i].name,
                    labels[i].data);
            separator = ",";
        }
        append_labels_of_results(&text, row->shared, row - rows->items, &separator);
        totals_flush(out, &text);
    }
    json_object_foreach (quality_of_sums, pointer, label) {
        buffer_printf(&text, "%s\n    \"%s\": ", separator, pointer);
        json_append_nested(&text, label, "    ");
        totals_flush(out, &text);
        separator = ",";
    }
    fputs("\n  }", out);
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        buffer_free(&labels[i]);
    buffer_free(&text);
}

void totals_as_json(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    json_t *quality = json_object(), *report = object_to_json(totals_report_type(), &table->report, quality);
    fputs("{", out);
    FIELD_EACH (field, totals_report_type()) {
        fprintf(out, "\n  \"%s\": ", field->name);
        if (field == FIELD_OF(totals_report, runs))
            write_runs(out, &table->rows);
        else
            json_append_nested(&text, json_object_get(report, field->name), "  ");
        buffer_add(&text, ",");
        totals_flush(out, &text);
    }
    fputs("\n  \"quality\": ", out);
    write_quality(out, &table->rows, quality);
    fputs("\n}\n", out);
    json_decref(report);
    json_decref(quality);
    buffer_free(&text);
}
