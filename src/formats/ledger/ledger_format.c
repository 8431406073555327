#include "formats/ledger/ledger_format.h"

#include "base/output.h"
#include "base/text.h"

const struct ledger_format ledger_formats[] = {
    {"text", ledger_as_text},         {"json", ledger_as_json},   {"csv", ledger_as_csv},
    {"markdown", ledger_as_markdown}, {"latex", ledger_as_latex}, {NULL},
};

const struct ledger_format *ledger_format_find(const char *name)
{
    for (const struct ledger_format *format = ledger_formats; format->name; format++)
        if (text_equal(format->name, name))
            return format;
    return NULL;
}

int ledger_save(const struct ledger_format *format, const struct ledger_table *table, const char *path,
                struct error *err)
{
    struct output output;
    if (output_open_typed(&output, path, err) < 0)
        return -1;
    format->write(output.stream, table);
    return output_finish(&output, err);
}

int ledger_write_one(const struct ledger_format *format, const json_t *summary, FILE *out, struct error *err)
{
    struct ledger *ledger = ledger_new(NULL);
    ledger_add(ledger, summary);
    struct ledger_table table;
    int status = ledger_finish(ledger, &table, err);
    if (status == 0)
        format->write(out, &table);
    ledger_free(ledger);
    return status;
}

void ledger_flush(FILE *out, struct buffer *text)
{
    fputs(buffer_text(text), out);
    buffer_truncate(text, 0);
}
