#include "report/totals/totals_format.h"

#include "base/output.h"
#include "base/text.h"

const struct totals_format totals_formats[] = {
    {"text", totals_as_text},         {"json", totals_as_json},   {"csv", totals_as_csv},
    {"markdown", totals_as_markdown}, {"latex", totals_as_latex}, {NULL},
};

const struct totals_format *totals_format_find(const char *name)
{
    for (const struct totals_format *format = totals_formats; format->name; format++)
        if (text_equal(format->name, name))
            return format;
    return NULL;
}

int totals_save(const struct totals_format *format, const struct totals_table *table, const char *path,
                struct error *err)
{
    struct output output;
    if (output_open_typed(&output, path, err) < 0)
        return -1;
    format->write(output.stream, table);
    return output_finish(&output, err);
}

int totals_write_one(const struct totals_format *format, const json_t *summary, FILE *out, struct error *err)
{
    struct totals *totals = totals_new(NULL);
    totals_add(totals, summary);
    struct totals_table table;
    int status = totals_finish(totals, &table, err);
    if (status == 0)
        format->write(out, &table);
    totals_free(totals);
    return status;
}

void totals_flush(FILE *out, struct buffer *text)
{
    fputs(buffer_text(text), out);
    buffer_truncate(text, 0);
}
