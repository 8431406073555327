/* A card for each finding. */
#include "report/html/page.h"
#include "report/html/parts.h"

static void append_evidence(struct buffer *out, const struct finding_view *finding)
{
    buffer_add(out, "<dl class=\"evidence\">");
    ARRAY_EACH (item, finding->evidence) {
        html_append_between(out, "<div><dt>", item->label, "</dt>");
        html_append_between(out, "<dd>", buffer_text(&item->text), "</dd></div>");
    }
    buffer_add(out, "</dl>\n");
}

static void append_finding(struct buffer *out, const struct finding_view *finding, bool has_charts)
{
    const char *severity = severity_name(finding->severity);
    buffer_printf(out, "<article class=\"card finding %s\">\n<div class=\"about\"><span class=\"badge\">%s</span>",
                  severity, severity);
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
        html_append_between(out, "<strong class=\"gain\">Saves at most ", finding->gain.data, "</strong>");
    html_append_between(out, "</div>\n<h3>", finding->statement, "</h3>\n");
    if (finding->advice)
        html_append_between(out, "<p class=\"advice\">", finding->advice, "</p>\n");
    if (finding->evidence.count)
        append_evidence(out, finding);
    buffer_add(out, "</article>\n");
}

void html_append_findings(struct buffer *out, const struct summary_view *view, bool has_charts)
{
    if (!view->findings.count)
        return;
    buffer_add(out, "<section id=\"findings\">\n<h2>Findings</h2>\n");
    ARRAY_EACH (finding, view->findings)
        append_finding(out, finding, has_charts);
    buffer_add(out, "</section>\n");
}
