/* A comparison as a page. */
#include "report/compare/writers.h"
#include "report/format.h"
#include "report/html/flame_graph.h"
#include "report/html/page.h"

/* `links` has a URL or NULL for each of two runs, or is NULL for any other list. */
static void append_list(struct buffer *out, const struct view_list *list, char *const *links)
{
    if (!list->entries.count)
        return;
    buffer_add(out, "<dl class=\"card\">\n");
    for (size_t i = 0; i < list->entries.count; i++) {
        const struct view_item *item = &list->entries.items[i];
        buffer_printf(out, "<dt><span class=\"badge %s\">%s</span></dt>", item->tone, item->label);
        html_append_between(out, "<dd>", item->text, "");
        if (links && links[i]) {
            html_append_between(out, " <a href=\"", links[i], "\">");
            buffer_printf(out, "Report of %s</a>", item->label);
        }
        buffer_add(out, "</dd>\n");
    }
    buffer_add(out, "</dl>\n");
}

static void append_table(struct buffer *out, const struct view_section *section)
{
    if (!section->rows.count)
        return;
    html_table_begin(out, "compared", section->list.title);
    buffer_add(out, "<thead><tr><td></td>");
    for (size_t i = VIEW_BASELINE; i <= VIEW_CHANGE; i++)
        html_append_between(out, "<th class=\"number\" scope=\"col\">", view_headings[i], "</th>");
    buffer_add(out, "<td></td></tr></thead>\n<tbody>\n");
    ARRAY_EACH (row, section->rows) {
        html_append_between(out, "<tr><th scope=\"row\">", row->cells[VIEW_LABEL], "</th>");
        html_append_between(out, "<td class=\"number\">", row->cells[VIEW_BASELINE], "</td>");
        html_append_between(out, "<td class=\"number\">", row->cells[VIEW_CANDIDATE], "</td>");
        buffer_printf(out, "<td class=\"number%s%s\">", *row->tone ? " toned " : "", row->tone);
        html_append_between(out, "", row->cells[VIEW_CHANGE], "</td>");
        html_append_between(out, "<td class=\"muted\">", row->cells[VIEW_REMARKS], "</td></tr>\n");
    }
    buffer_add(out, "</tbody>\n</table></div>\n");
}

/* It says nothing of a run without a profile, since the section on functions and waits does. */
static void explain_missing_graph(struct buffer *out, const struct report reports[2])
{
    bool has_a = reports[SIDE_BASELINE].run, has_b = reports[SIDE_CANDIDATE].run;
    if ((has_a && has_b) || !(reports[0].summary->profile.samples > 0 && reports[1].summary->profile.samples > 0))
        return;
    buffer_printf(out,
                  "<p class=\"muted\">There is no flame graph, because %s, which holds no stacks. A comparison of the "
                  "runs' folders has one.</p>\n",
                  has_a   ? "B is only a summary"
                  : has_b ? "A is only a summary"
                          : "each run is only a summary");
}

void comparison_as_html(struct buffer *out, const struct comparison_view *view)
{
    struct buffer graph = {0};
    const struct embedded *script =
        html_append_flame_difference(&graph, view->reports->reports) ? &web_flame_script : NULL;
    if (!script)
        explain_missing_graph(&graph, view->reports->reports);
    html_page_begin(out, view->verdict, script);
    buffer_printf(out, "<style>\n%s</style>\n", web_comparison_style.text);
    html_append_between(out, "<h1>", view->verdict, "</h1>\n");
    for (enum view_section_id id = 0; id < VIEW_SECTIONS; id++) {
        const struct view_section *section = &view->sections[id];
        if (section->list.title && !view_section_is_empty(section))
            html_append_between(out, "<h2>", section->list.title, "</h2>\n");
        append_list(out, &section->list, id == VIEW_RUNS ? view->reports->links : NULL);
        append_table(out, section);
        ARRAY_EACH (paragraph, section->paragraphs)
            html_append_between(out, "<p class=\"muted\">", *paragraph, "</p>\n");
        if (id == VIEW_CODE)
            buffer_add(out, buffer_text(&graph));
    }
    html_page_end(out, script);
    buffer_free(&graph);
}
