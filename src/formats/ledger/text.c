#include "base/text.h"

#include "base/json.h"
#include "formats/ledger/ledger_format.h"
#include "formats/ledger/view.h"

static void append_line(struct buffer *out, const struct ledger_line *line, const int *widths)
{
    for (size_t i = 0; i < LEDGER_COLUMNS; i++) {
        const char *cell = line->cells[i].data;
        int padding = widths[i] - text_columns(cell);
        if (i < LEDGER_TEXT_COLUMNS)
            buffer_printf(out, "%s%s%*s", i ? "  " : "", cell, padding, "");
        else
            buffer_printf(out, "  %*s%s", padding, "", cell);
    }
    buffer_add(out, line->kind == LEDGER_GROUP || line->kind == LEDGER_TOTAL ? "\n\n" : "\n");
}

void ledger_as_text(FILE *out, const struct ledger_table *table)
{
    struct buffer text = {0};
    int widths[LEDGER_COLUMNS] = {0};
    const struct ledger_line *line;
    for (struct ledger_view view = {table}; (line = ledger_view_next(&view));) {
        for (size_t i = 0; i < LEDGER_COLUMNS; i++) {
            int width = text_columns(line->cells[i].data);
            widths[i] = width > widths[i] ? width : widths[i];
        }
    }
    for (struct ledger_view view = {table}; (line = ledger_view_next(&view));) {
        append_line(&text, line, widths);
        ledger_flush(out, &text);
    }
    char *notes = ledger_notes(table);
    text_append_wrapped(&text, "", notes);
    buffer_add(&text, "\n");
    text_append_wrapped(&text, "Methods: ", json_text_at(table->sums, "methods", ""));
    ledger_flush(out, &text);
    buffer_free(&text);
    free(notes);
}
