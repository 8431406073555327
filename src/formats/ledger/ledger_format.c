#include "formats/ledger/ledger_format.h"

#include "base/json.h"
#include "base/output.h"
#include "base/text.h"

const struct ledger_format ledger_formats[] = {
    {"text", ledger_as_text},         {"json", json_append_indented}, {"csv", ledger_as_csv},
    {"markdown", ledger_as_markdown}, {"latex", ledger_as_latex},     {NULL},
};

const struct ledger_format *ledger_format_find(const char *name)
{
    for (const struct ledger_format *format = ledger_formats; format->name; format++)
        if (text_equal(format->name, name))
            return format;
    return NULL;
}

int ledger_save(const struct ledger_format *format, const json_t *table, const char *path, struct error *err)
{
    struct buffer text = {0};
    format->lay_out(&text, table);
    int status = output_save_typed(path, buffer_text(&text), err);
    buffer_free(&text);
    return status;
}
