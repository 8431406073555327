#include "report/html/many_runs.h"

#include "base/text.h"
#include "base/units.h"
#include "report/html/page.h"
#include "report/totals/notes.h"
#include "report/totals/writers.h"

#include <math.h>

/* A longer text wraps. */
#define LONGEST_UNBROKEN 30
#define WIDEST_UPRIGHT 110
#define COLUMN_GAP 2

static void append_cell(struct buffer *out, const struct totals_line *line, const struct totals_cell *cell)
{
    enum totals_column_kind kind = cell->column->kind;
    const char *element = line->kind == TOTALS_HEADINGS || kind == COLUMN_RUN ? "th" : "td";
    const char *look = text_columns(cell->text.data) > LONGEST_UNBROKEN ? " class=\"long\""
                       : cell->column->is_number                        ? " class=\"number\""
                                                                        : "";
    buffer_printf(out, "<%s%s", element, look);
    html_append_between(out, ">", cell->text.data, "");
    buffer_printf(out, "</%s>", element);
}

/* Returns the table's width in characters. */
static int write_rows(FILE *out, struct totals_view *view)
{
    struct buffer text = {0};
    int *widths = xcalloc(view->columns.count, sizeof(*widths)), whole = 0;
    for (const struct totals_line *line; (line = totals_view_next(view));) {
        bool is_heading = line->kind == TOTALS_HEADINGS;
        buffer_add(&text, is_heading         ? "<thead><tr>"
                          : line->is_sum     ? "<tr class=\"sum\">"
                          : line->is_failure ? "<tr class=\"toned critical\">"
                                             : "<tr>");
        for (size_t i = 0; i < line->cells.count; i++) {
            append_cell(&text, line, &line->cells.items[i]);
            widths[i] = (int)fmax(widths[i], fmin(text_columns(line->cells.items[i].text.data), LONGEST_UNBROKEN));
        }
        buffer_add(&text, is_heading ? "</tr></thead>\n<tbody>\n" : "</tr>\n");
        totals_flush(out, &text);
    }
    for (size_t i = 0; i < view->columns.count; i++)
        whole += widths[i] + COLUMN_GAP;
    free(widths);
    buffer_free(&text);
    return whole;
}

void totals_as_html(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    struct totals_view view;
    totals_view_begin(&view, table, TOTALS_FOR_READING);
    char *title = xformat("%zu run%s", table->rows.count, PLURAL(table->rows.count));
    html_page_begin(&text, title, NULL);
    buffer_printf(&text, "<style>\n%.*s</style>\n<h1>%s</h1>\n", (int)web_runs_style.size, web_runs_style.text, title);
    ARRAY_EACH (warning, table->report.warnings)
        html_append_between(&text, "<p class=\"card warning\">", *warning, "</p>\n");
    buffer_add(&text, "<div class=\"table runs\" tabindex=\"0\" role=\"region\" aria-label=\"Runs\"><table>\n");
    totals_flush(out, &text);
    int width = write_rows(out, &view);
    buffer_printf(&text, "</tbody>\n</table></div>\n<style>main { --characters: %d; }%s</style>\n", width,
                  width > WIDEST_UPRIGHT ? " @page { size: landscape; }" : "");
    char *notes = totals_notes(&view);
    html_append_between(&text, "<p class=\"muted\">", notes, "</p>\n");
    html_append_between(&text, "<h2>Methods</h2>\n<p>", table->report.methods, "</p>\n");
    html_page_end(&text, NULL);
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
    free(title);
    totals_view_free(&view);
}
