#include "report/compare/writers.h"
#include "report/html/page.h"

static void append_list(struct buffer *out, const struct view_list *list)
{
    buffer_add(out, "<div class=\"card\">\n");
    ARRAY_EACH (item, list->entries) {
        buffer_printf(out, "<p><span class=\"badge %s\">%s</span> ", item->tone, item->label);
        html_append_between(out, "", item->text, "</p>\n");
    }
    buffer_add(out, "</div>\n");
}

static void append_table(struct buffer *out, const struct comparison_view *view)
{
    const struct view_row *headings = view->rows.items;
    buffer_add(out, "<div class=\"table\"><table>\n<thead><tr><td></td>");
    for (size_t i = VIEW_BASELINE; i <= VIEW_CHANGE; i++)
        html_append_between(out, "<th class=\"number\">", headings->cells[i], "</th>");
    buffer_add(out, "<td></td></tr></thead>\n<tbody>\n");
    for (const struct view_row *row = headings + 1; row < headings + view->rows.count; row++) {
        html_append_between(out, "<tr><th>", row->cells[VIEW_LABEL], "</th>");
        html_append_between(out, "<td class=\"number\">", row->cells[VIEW_BASELINE], "</td>");
        html_append_between(out, "<td class=\"number\">", row->cells[VIEW_CANDIDATE], "</td>");
        buffer_printf(out, "<td class=\"number%s%s\">", *row->tone ? " toned " : "", row->tone);
        html_append_between(out, "", row->cells[VIEW_CHANGE], "</td>");
        html_append_between(out, "<td class=\"muted\">", row->cells[VIEW_REMARKS], "</td></tr>\n");
    }
    buffer_add(out, "</tbody>\n</table></div>\n");
}

void comparison_as_html(struct buffer *out, const struct comparison_view *view)
{
    html_page_begin(out, view->verdict, NULL);
    html_append_between(out, "<h1>", view->verdict, "</h1>\n");
    append_list(out, &view->runs);
    append_table(out, view);
    for (const struct view_list *list = view->lists; list < view->lists + VIEW_LISTS; list++) {
        if (!list->entries.count)
            continue;
        html_append_between(out, "<h2>", list->title, "</h2>\n");
        append_list(out, list);
    }
    html_page_end(out, NULL);
}
