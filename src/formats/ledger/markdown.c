#include "base/json.h"
#include "formats/ledger/ledger_format.h"
#include "formats/ledger/view.h"
#include "formats/markup.h"

static void append_line(struct buffer *out, const struct ledger_line *line)
{
    bool is_sum = line->kind == LEDGER_GROUP || line->kind == LEDGER_TOTAL;
    for (size_t i = 0; i < LEDGER_COLUMNS; i++) {
        /* Not the label, since emphasis fails around text that ends in a blank. */
        const char *emphasis = is_sum && i == 1 ? "**" : "";
        buffer_printf(out, "| %s", emphasis);
        markdown_append_text(out, line->cells[i]);
        buffer_printf(out, "%s ", emphasis);
    }
    buffer_add(out, "|\n");
    if (line->kind != LEDGER_HEADINGS)
        return;
    for (size_t i = 0; i < LEDGER_COLUMNS; i++)
        buffer_add(out, i < LEDGER_TEXT_COLUMNS ? "|---" : "|--:");
    buffer_add(out, "|\n");
}

void ledger_as_markdown(struct buffer *out, const json_t *table)
{
    struct ledger_view view;
    ledger_view_make(&view, table);
    ARRAY_EACH (line, view.lines)
        append_line(out, line);
    buffer_add(out, "\n");
    markdown_append_text(out, buffer_text(&view.notes));
    buffer_add(out, "\n\n**Methods.** ");
    markdown_append_text(out, json_text_at(table, "methods", ""));
    buffer_add(out, "\n");
    ledger_view_free(&view);
}
