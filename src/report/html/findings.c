/* A card for each finding. */
#include "report/html/page.h"
#include "report/html/parts.h"
#include "report/view/current.h"

static void append_evidence(struct buffer *out, const struct finding_view *finding)
{
    buffer_add(out, "<dl class=\"evidence\">");
    if (finding->wait.size)
        html_append_between(out, "<div><dt>Waited for</dt><dd>", finding->wait.data, "</dd></div>");
    ARRAY_EACH (item, finding->evidence) {
        html_append_between(out, "<div><dt>", item->label, "</dt>");
        html_append_between(out, "<dd>", buffer_text(&item->text), "</dd></div>");
    }
    buffer_add(out, "</dl>\n");
}

static void append_code(struct buffer *out, const struct finding_view *finding)
{
    buffer_add(out, "<ul class=\"code\">");
    ARRAY_EACH (item, finding->code) {
        buffer_printf(out, "<li><span class=\"share\" title=\"Share of the finding's span\">%s</span> ",
                      item->share.text);
        html_append_between(out, "<span><code>", buffer_text(&item->name), "</code> ");
        html_append_between(out, "<code class=\"muted\">", buffer_text(&item->source), "</code></span></li>");
    }
    buffer_add(out, "</ul>\n");
}

/* web/flame.js adds a link to each finding that the flame graph can show. */
static void append_flame_attributes(struct buffer *out, const struct finding_view *finding)
{
    buffer_printf(out, " data-finding=\"%zu\"", finding->index);
    if (finding->span.size)
        buffer_printf(out, " data-from=\"%.3f\" data-to=\"%.3f\"", finding->start_seconds, finding->end_seconds);
}

static void append_finding(struct buffer *out, const struct finding_view *finding, bool is_of_run, bool has_charts)
{
    const char *severity = severity_name(finding->severity);
    buffer_printf(out, "<article class=\"card finding %s\">\n<div class=\"about\"", severity);
    if (is_of_run)
        append_flame_attributes(out, finding);
    buffer_printf(out, "><span class=\"badge\">%s</span>", severity);
    html_append_between(out, "<code>", finding->id, "</code>");
    if (finding->span.size && has_charts)
        buffer_printf(out,
                      "<a href=\"#charts\" data-start=\"%.3f\" data-end=\"%.3f\">%s<span class=\"on-screen\"> "
                      "in the charts</span></a>",
                      finding->start_seconds, finding->end_seconds, finding->span.data);
    else if (finding->span.size)
        buffer_printf(out, "<span>%s</span>", finding->span.data);
    if (finding->hosts.size)
        html_append_between(out, "<span>on ", finding->hosts.data, "</span>");
    if (finding->gain.size)
        html_append_between(out, "<strong class=\"gain\">", finding->gain.data, "</strong>");
    html_append_between(out, "</div>\n<h3>", finding->statement, "</h3>\n");
    if (finding->advice)
        html_append_between(out, "<p class=\"advice\">", finding->advice, "</p>\n");
    if (finding->code.count)
        append_code(out, finding);
    if (finding->evidence.count || finding->wait.size)
        append_evidence(out, finding);
    buffer_add(out, "</article>\n");
}

void html_append_findings(struct buffer *out, const struct summary_view *view, bool has_charts)
{
    if (!view->findings.count)
        return;
    buffer_add(out, "<section id=\"findings\">\n<h2>Findings</h2>\n");
    ARRAY_EACH (finding, view->findings)
        append_finding(out, finding, true, has_charts);
    buffer_add(out, "</section>\n");
}

void html_append_current(struct buffer *out, const struct run *run, const struct summary *summary)
{
    struct current_view view;
    if (current_view_if_changed(&view, run, summary)) {
        html_append_between(out, "<section id=\"now\">\n<h2>Now</h2>\n<div class=\"card\"><p>",
                            buffer_text(&view.heading), "</p>\n");
        ARRAY_EACH (line, view.lines) {
            html_append_between(out, "<p><strong>", line->label, ":</strong> ");
            html_append_between(out, "", buffer_text(&line->text), "</p>\n");
        }
        buffer_add(out, "</div>\n");
        if (view.has_finding)
            append_finding(out, &view.finding, false, false);
        buffer_add(out, "</section>\n");
    }
    current_view_free(&view);
}
