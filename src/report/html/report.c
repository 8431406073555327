/* One run as a page. */
#include "report/charts/charts.h"
#include "report/compare/writers.h"
#include "report/flame/flame.h"
#include "report/format.h"
#include "report/html/many_runs.h"
#include "report/html/page.h"
#include "report/html/parts.h"

static void append_header(struct buffer *out, const struct summary_view *view)
{
    html_append_between(out, "<header>\n<div class=\"title\"><h1>", buffer_text(&view->outcome), "</h1>");
    if (view->badge.text)
        buffer_printf(out, "<span class=\"badge %s\">%s</span>", severity_name(view->badge.severity), view->badge.text);
    html_append_between(out, "<span class=\"muted place\">", buffer_text(&view->place_and_time), "</span></div>\n");
    if (view->command.size)
        html_append_between(out, "<code class=\"command\" tabindex=\"0\">", view->command.data, "</code>\n");
    buffer_add(out, "</header>\n");
    if (view->verdict)
        html_append_between(out, view->is_running ? "<p class=\"verdict\">So far: " : "<p class=\"verdict\">",
                            view->verdict, "</p>\n");
    if (view->last_seen.size)
        html_append_between(out, "<p>", view->last_seen.data, "</p>\n");
}

static void append_warnings(struct buffer *out, const struct name_list *warnings)
{
    for (size_t i = 0; i < warnings->count && i < MAX_WARNINGS_IN_FULL_REPORT; i++)
        html_append_between(out, "<p class=\"card warning\"><strong class=\"toned\">Warning.</strong> ",
                            warnings->items[i], "</p>\n");
    if (warnings->count > MAX_WARNINGS_IN_FULL_REPORT)
        buffer_printf(out, "<p class=\"muted\">%zu more warnings are in the JSON report.</p>\n",
                      warnings->count - MAX_WARNINGS_IN_FULL_REPORT);
}

static void append_charts(struct buffer *out, const struct report *report, const struct buffer *charts)
{
    buffer_add(out, "<section id=\"charts\">\n<h2>Timeline</h2>\n");
    if (charts->size) {
        buffer_add(out, "<noscript><p class=\"card muted\">The charts need JavaScript. <code>jobmeter report --format "
                        "png</code> draws them as a picture.</p></noscript>\n"
                        "<script id=\"chart-data\" type=\"application/json\">");
        buffer_append(out, charts->data, charts->size);
        buffer_add(out, "</script>\n");
    } else {
        buffer_printf(out, "<p class=\"card muted\">%s</p>\n",
                      report->summary->run.mode == MODE_TOTALS
                          ? "There are no charts, because the file holds only totals."
                      : report->run ? "There are no charts, because the run has too few readings."
                                    : "There are no charts, because a summary holds no readings. A report on the run's "
                                      "folder has them.");
    }
    buffer_add(out, "</section>\n");
}

static int write_html(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct summary_view view;
    summary_view_make(&view, report->summary);
    struct tiles tiles = tiles_of(report->summary);
    struct details details = details_of(report->summary);
    struct reason_rows reasons = reason_rows_of(report->summary);
    struct buffer page = {0}, charts = {0}, flame = {0};
    const struct embedded *scripts[3] = {0};
    bool has_charts = report->run && charts_append(&charts, report);
    if (has_charts)
        scripts[0] = &web_chart_script;
    if (flame_append(&flame, report))
        scripts[has_charts] = &web_flame_script;

    html_page_begin_with_scripts(&page, buffer_text(&view.outcome), scripts);
    buffer_printf(&page, "<style>\n%s%s</style>\n", web_report_style.text, has_charts ? web_chart_style.text : "");
    append_header(&page, &view);
    html_append_tiles(&page, &tiles);
    append_warnings(&page, view.warnings);
    if (view.shown_round.size)
        html_append_between(&page, "<p class=\"muted\">", view.shown_round.data, "</p>\n");
    html_append_current(&page, report->run, report->summary);
    html_append_findings(&page, &view, has_charts);
    html_append_slurm(&page, &view);
    html_append_profile(&page, report, &flame);
    append_charts(&page, report, &charts);
    html_append_details(&page, &details);
    html_append_reasons(&page, &reasons);
    html_page_end_with_scripts(&page, scripts);

    fwrite(page.data, 1, page.size, out);
    buffer_free(&page);
    buffer_free(&charts);
    buffer_free(&flame);
    reason_rows_free(&reasons);
    details_free(&details);
    tiles_free(&tiles);
    summary_view_free(&view);
    return 0;
}

const struct format html_format = {"html",
                                   ".html",
                                   "one page with findings and charts, which works offline",
                                   .write = write_html,
                                   .write_comparison = comparison_as_html,
                                   .write_many = totals_as_html,
                                   .compares_reports = true};
