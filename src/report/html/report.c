#include "base/json.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/charts/charts.h"
#include "report/compare/writers.h"
#include "report/field_words.h"
#include "report/format.h"
#include "report/headlines/headlines.h"
#include "report/html/page.h"
#include "report/html/parts.h"
#include "report/slurm_words.h"

#include <string.h>

static const char *state_badge(const json_t *summary)
{
    const char *state = json_text_at(summary, "run/state", "");
    if (json_text_at(summary, "run/source", NULL))
        return "";
    if (text_equal(state, "running"))
        return "<span class=\"badge info\">running</span>";
    if (field_run_failed(json_object_get(summary, "run")) || json_is_number(json_at(summary, "run/failed_rank")))
        return "<span class=\"badge critical\">failed</span>";
    return text_equal(state, "complete") ? "" : "<span class=\"badge warning\">interrupted</span>";
}

static void append_header(struct buffer *out, const json_t *summary, const char *outcome)
{
    const char *started = json_text_at(summary, "run/started", ""), *host = json_text_at(summary, "nodes/0/host", "");
    size_t nodes = json_array_size(json_object_get(summary, "nodes"));
    struct buffer place = {0}, command = {0};
    html_append_between(out, "<header>\n<div class=\"title\"><h1>", outcome, "</h1>");
    buffer_add(out, state_badge(summary));
    if (!headline_launch(&place, summary) && nodes > 1)
        buffer_printf(&place, "%zu nodes", nodes);
    if (nodes <= 1 && !json_text_at(summary, "run/source", NULL))
        buffer_printf(&place, "%s%s", place.size ? " · " : "", host);
    if (strlen(started) > strlen("2026-01-31T12:00:00"))
        buffer_printf(&place, "%sstarted %.10s %.8s UTC", place.size ? " · " : "", started, started + 11);
    html_append_between(out, "<span class=\"muted place\">", buffer_text(&place), "</span></div>\n");
    field_append_command(&command, summary);
    if (command.size)
        html_append_between(out, "<code class=\"command\">", command.data, "</code>\n");
    buffer_add(out, "</header>\n");
    buffer_free(&place);
    buffer_free(&command);
}

static void append_warnings(struct buffer *out, const json_t *summary)
{
    const json_t *warnings = json_object_get(summary, "warnings");
    size_t count = json_array_size(warnings);
    for (size_t i = 0; i < count && i < MAX_WARNINGS_IN_FULL_REPORT; i++)
        html_append_between(out, "<p class=\"card warning\"><strong class=\"toned\">Warning.</strong> ",
                            json_text_at(json_array_get(warnings, i), "", ""), "</p>\n");
    if (count > MAX_WARNINGS_IN_FULL_REPORT)
        buffer_printf(out, "<p class=\"muted\">%zu more warnings are in the JSON report.</p>\n",
                      count - MAX_WARNINGS_IN_FULL_REPORT);
}

static void append_shown_round(struct buffer *out, const json_t *summary)
{
    struct buffer round = {0};
    if (headline_shown_round(&round, summary))
        html_append_between(out, "<p class=\"muted\">", buffer_text(&round), "</p>\n");
    buffer_free(&round);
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
                      summary_is_of_totals(report->summary) ? "There are no charts, because the file holds only totals."
                      : report->run ? "There are no charts, because the run has too few readings."
                                    : "There are no charts, because a summary holds no samples. A report on the run's "
                                      "folder has them.");
    }
    buffer_add(out, "</section>\n");
}

static int write_html(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    const json_t *summary = report->summary;
    const char *verdict = json_text_at(summary, "verdict", NULL);
    struct buffer page = {0}, outcome = {0}, charts = {0};
    const struct embedded *script = report->run && charts_append(&charts, report) ? &web_chart_script : NULL;
    headline_outcome(&outcome, summary);

    html_page_begin(&page, buffer_text(&outcome), script);
    buffer_printf(&page, "<style>\n%s%s</style>\n", web_report_style.text, script ? web_chart_style.text : "");
    append_header(&page, summary, buffer_text(&outcome));
    if (verdict)
        html_append_between(&page, "<p class=\"verdict\">", verdict, "</p>\n");
    html_append_tiles(&page, summary);
    append_warnings(&page, summary);
    append_shown_round(&page, summary);
    html_append_findings(&page, summary, script != NULL);
    html_append_slurm(&page, summary);
    append_charts(&page, report, &charts);
    html_append_details(&page, summary);
    html_append_quality(&page, summary);
    html_page_end(&page, script);

    fwrite(page.data, 1, page.size, out);
    buffer_free(&page);
    buffer_free(&outcome);
    buffer_free(&charts);
    return 0;
}

const struct format html_format = {"html", ".html", "one page with findings and charts, which works offline",
                                   .write = write_html, .write_comparison = comparison_as_html};
