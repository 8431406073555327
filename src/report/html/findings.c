#include "base/json.h"
#include "base/text.h"
#include "report/field_words.h"
#include "report/finding_words.h"
#include "report/html/page.h"
#include "report/html/parts.h"
#include "report/html/table.h"

static void append_evidence(struct buffer *out, const json_t *summary, const json_t *finding)
{
    const char *key;
    json_t *evidence = json_object_get(finding, "evidence"), *value;
    buffer_add(out, "<dl class=\"evidence\">");
    json_object_foreach (evidence, key, value) {
        struct buffer text = {0};
        field_append_value(&text, summary, key, value);
        buffer_add(out, "<div><dt>");
        html_append_label(out, key);
        html_append_between(out, "</dt><dd>", buffer_text(&text), "</dd></div>");
        buffer_free(&text);
    }
    buffer_add(out, "</dl>\n");
}

static void append_whereabouts(struct buffer *out, const json_t *summary, const json_t *finding, bool has_charts)
{
    struct buffer span = {0}, hosts = {0};
    if (finding_append_span(&span, finding) && has_charts)
        buffer_printf(out,
                      "<a href=\"#charts\" data-start=\"%.3f\" data-end=\"%.3f\">%s<span class=\"on-screen\"> "
                      "in the charts</span></a>",
                      json_number_at(finding, "start_seconds"), json_number_at(finding, "end_seconds"), span.data);
    else if (span.size)
        buffer_printf(out, "<span>%s</span>", span.data);
    if (json_array_size(json_object_get(summary, "nodes")) > 1 && json_array_size(json_object_get(finding, "hosts"))) {
        field_append_value(&hosts, summary, "hosts", json_object_get(finding, "hosts"));
        html_append_between(out, "<span>on ", buffer_text(&hosts), "</span>");
    }
    buffer_free(&span);
    buffer_free(&hosts);
}

static void append_finding(struct buffer *out, const json_t *summary, const json_t *finding, bool has_charts)
{
    const char *severity = json_text_at(finding, "severity", ""), *advice = json_text_at(finding, "advice", NULL);
    if (!text_is_one_of(severity, (const char *[]){"warning", "critical", NULL}))
        severity = "info";
    buffer_printf(out, "<article class=\"card finding %s\">\n<div class=\"about\"><span class=\"badge\">%s</span>",
                  severity, severity);
    html_append_between(out, "<code>", json_text_at(finding, "id", ""), "</code>");
    append_whereabouts(out, summary, finding, has_charts);
    struct buffer gain = {0};
    if (finding_append_gain(&gain, summary, finding))
        html_append_between(out, "<strong class=\"gain\">Saves at most ", buffer_text(&gain), "</strong>");
    buffer_free(&gain);
    html_append_between(out, "</div>\n<h3>", json_text_at(finding, "summary", ""), "</h3>\n");
    if (advice)
        html_append_between(out, "<p class=\"advice\">", advice, "</p>\n");
    if (json_object_size(json_object_get(finding, "evidence")))
        append_evidence(out, summary, finding);
    buffer_add(out, "</article>\n");
}

void html_append_findings(struct buffer *out, const json_t *summary, bool has_charts)
{
    const json_t *findings = json_object_get(summary, "findings");
    if (!json_array_size(findings))
        return;
    buffer_add(out, "<section id=\"findings\">\n<h2>Findings</h2>\n");
    for (size_t i = 0; i < json_array_size(findings); i++)
        append_finding(out, summary, json_array_get(findings, i), has_charts);
    buffer_add(out, "</section>\n");
}
