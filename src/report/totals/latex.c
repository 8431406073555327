/* A table and a paragraph to \input. They need no package. */
#include "report/markup.h"
#include "report/totals/view.h"
#include "report/totals/writers.h"

static void append_line(struct buffer *out, const struct totals_line *line, bool has_groups)
{
    bool is_sum = line->kind == TOTALS_GROUP || line->kind == TOTALS_TOTAL;
    if (line->kind == TOTALS_TOTAL && !has_groups)
        buffer_add(out, "\\hline\n");
    for (size_t i = 0; i < TOTALS_COLUMNS; i++) {
        buffer_printf(out, "%s%s", i ? " & " : "", is_sum ? "\\textbf{" : "");
        latex_append_text(out, line->cells[i].data);
        buffer_add(out, is_sum ? "}" : "");
    }
    buffer_add(out, line->kind == TOTALS_RUN ? " \\\\\n" : " \\\\\n\\hline\n");
}

void totals_as_latex(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    const struct totals_line *line;
    buffer_add(&text, "\\begin{table}\n\\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}\n\\begin{tabular}{");
    for (size_t i = 0; i < TOTALS_COLUMNS; i++)
        buffer_add(&text, i < TOTALS_TEXT_COLUMNS ? "l" : "r");
    buffer_add(&text, "}\n\\hline\n");
    for (struct totals_view view = {table}; (line = totals_view_next(&view));) {
        append_line(&text, line, view.groups > 0);
        totals_flush(out, &text);
    }
    char *notes = totals_notes(table);
    buffer_add(&text, "\\end{tabular}\n\\caption{Resources used. ");
    latex_append_text(&text, notes);
    buffer_add(&text, "}\n\\end{table}\n\n\\paragraph{Methods.} ");
    latex_append_text(&text, table->report.methods);
    buffer_add(&text, "\n");
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
}
