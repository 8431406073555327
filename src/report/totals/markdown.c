#include "report/markup.h"
#include "report/totals/view.h"
#include "report/totals/writers.h"

static void append_line(struct buffer *out, const struct totals_line *line)
{
    bool is_sum = line->kind == TOTALS_GROUP || line->kind == TOTALS_TOTAL;
    for (size_t i = 0; i < TOTALS_COLUMNS; i++) {
        /* The label stays plain, since emphasis fails around text that ends in a blank. */
        const char *emphasis = is_sum && i == 1 ? "**" : "";
        buffer_printf(out, "| %s", emphasis);
        markdown_append_text(out, line->cells[i].data);
        buffer_printf(out, "%s ", emphasis);
    }
    buffer_add(out, "|\n");
    if (line->kind != TOTALS_HEADINGS)
        return;
    for (size_t i = 0; i < TOTALS_COLUMNS; i++)
        buffer_add(out, i < TOTALS_TEXT_COLUMNS ? "|---" : "|--:");
    buffer_add(out, "|\n");
}

void totals_as_markdown(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    const struct totals_line *line;
    for (struct totals_view view = {table}; (line = totals_view_next(&view));) {
        append_line(&text, line);
        totals_flush(out, &text);
    }
    char *notes = totals_notes(table);
    buffer_add(&text, "\n");
    markdown_append_text(&text, notes);
    buffer_add(&text, "\n\n**Methods.** ");
    markdown_append_text(&text, table->report.methods);
    buffer_add(&text, "\n");
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
}
