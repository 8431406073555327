#include "report/markup.h"
#include "report/totals/notes.h"
#include "report/totals/writers.h"

static void append_line(struct buffer *out, const struct totals_line *line)
{
    ARRAY_EACH (cell, line->cells) {
        /* The label stays plain, since emphasis fails around text that ends in a blank. */
        const char *emphasis = line->is_sum && cell->column->kind == COLUMN_STATE ? "**" : "";
        buffer_printf(out, "| %s", emphasis);
        markdown_append_text(out, cell->text.data);
        buffer_printf(out, "%s ", emphasis);
    }
    buffer_add(out, "|\n");
    if (line->kind != TOTALS_HEADINGS)
        return;
    ARRAY_EACH (cell, line->cells)
        buffer_add(out, cell->column->is_number ? "|--:" : "|---");
    buffer_add(out, "|\n");
}

void totals_as_markdown(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    struct totals_view view;
    totals_view_begin(&view, table, TOTALS_FOR_READING);
    for (const struct totals_line *line; (line = totals_view_next(&view));) {
        append_line(&text, line);
        totals_flush(out, &text);
    }
    char *notes = totals_notes(&view);
    buffer_add(&text, "\n");
    markdown_append_text(&text, notes);
    buffer_add(&text, "\n\n**Methods.** ");
    markdown_append_text(&text, table->report.methods);
    buffer_add(&text, "\n");
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
    totals_view_free(&view);
}
