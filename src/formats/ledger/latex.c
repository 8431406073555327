/* A table and a paragraph to \input. They need no package. */
#include "base/json.h"
#include "formats/ledger/ledger_format.h"
#include "formats/ledger/view.h"
#include "formats/markup.h"

static void append_line(struct buffer *out, const struct ledger_line *line)
{
    bool is_sum = line->kind == LEDGER_GROUP || line->kind == LEDGER_TOTAL;
    if (line->kind == LEDGER_TOTAL && line[-1].kind == LEDGER_RUN)
        buffer_add(out, "\\hline\n");
    for (size_t i = 0; i < LEDGER_COLUMNS; i++) {
        buffer_printf(out, "%s%s", i ? " & " : "", is_sum ? "\\textbf{" : "");
        latex_append_text(out, line->cells[i]);
        buffer_add(out, is_sum ? "}" : "");
    }
    buffer_add(out, line->kind == LEDGER_RUN ? " \\\\\n" : " \\\\\n\\hline\n");
}

void ledger_as_latex(struct buffer *out, const json_t *table)
{
    struct ledger_view view;
    ledger_view_make(&view, table);
    buffer_add(out, "\\begin{table}\n\\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}\n\\begin{tabular}{");
    for (size_t i = 0; i < LEDGER_COLUMNS; i++)
        buffer_add(out, i < LEDGER_TEXT_COLUMNS ? "l" : "r");
    buffer_add(out, "}\n\\hline\n");
    ARRAY_EACH (line, view.lines)
        append_line(out, line);
    buffer_add(out, "\\end{tabular}\n\\caption{Resources used. ");
    latex_append_text(out, buffer_text(&view.notes));
    buffer_add(out, "}\n\\end{table}\n\n\\paragraph{Methods.} ");
    latex_append_text(out, json_text_at(table, "methods", ""));
    buffer_add(out, "\n");
    ledger_view_free(&view);
}
