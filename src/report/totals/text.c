#include "base/text.h"
#include "base/table.h"
#include "report/totals/view.h"
#include "report/totals/writers.h"

static void print_rows(FILE *out, const struct totals_table *totals)
{
    char alignments[TOTALS_COLUMNS + 1] = "";
    for (size_t i = 0; i < TOTALS_COLUMNS; i++)
        alignments[i] = i < TOTALS_TEXT_COLUMNS ? '<' : '>';
    struct table *table = table_new_without_headings(alignments, 0);
    const struct totals_line *line;
    for (struct totals_view view = {totals}; (line = totals_view_next(&view));) {
        const char *cells[TOTALS_COLUMNS];
        for (size_t i = 0; i < TOTALS_COLUMNS; i++)
            cells[i] = line->cells[i].data;
        table_add_row(table, cells);
        if (line->kind == TOTALS_GROUP || line->kind == TOTALS_TOTAL)
            table_add_blank_line(table);
    }
    table_print_and_free(table, out);
}

void totals_as_text(FILE *out, const struct totals_table *table)
{
    print_rows(out, table);
    struct buffer text = {0};
    char *notes = totals_notes(table);
    text_append_wrapped(&text, "", notes);
    buffer_add(&text, "\n");
    text_append_wrapped(&text, "Methods: ", table->report.methods);
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
}
