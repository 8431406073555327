#include "report/text.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "model/object_json.h"
#include "model/summary_json.h"
#include "report/compare/writers.h"
#include "report/finding_words.h"
#include "report/format.h"
#include "report/headlines/headlines.h"
#include "report/slurm_words.h"
#include "report/totals/writers.h"
#include "store/folders.h"

#include <string.h>

#define MAX_WARNINGS 4
/* Leaves a line for the prompt. */
#define SCREEN_LINES 23
/* Leaves room for the verdict and a finding. */
#define FIGURE_LINES 13

void text_row(struct buffer *out, const char *label, const char *text)
{
    char *start = xformat("  %-8s  ", label);
    text_append_wrapped(out, start, text);
    free(start);
}

static bool is_among_warnings(const json_t *summary, const char *reason)
{
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(summary, "warnings"), index, warning)
        if (json_is_string(warning) && strcasestr(json_string_value(warning), reason))
            return true;
    return false;
}

static bool is_first_with_reason(const struct headlines *lines, const struct headline *line)
{
    for (const struct headline *earlier = lines->items; earlier < line; earlier++)
        if (earlier->trust.quality == line->trust.quality &&
            text_equal(figure_reason(earlier->trust), figure_reason(line->trust)))
            return false;
    return true;
}

/* What a run of many ranks goes without, in this order, to stay on one screen. An empty label continues a list. */
static const char *const spare_labels[] = {"All I/O", "Programs", "",        "Machine", "Metered",
                                           "Storage", "Counts",   "Regions", "Factors"};

static bool is_spared(const struct headline *line, size_t spared)
{
    for (size_t i = 0; i < spared; i++)
        if (text_equal(line->label, spare_labels[i]))
            return true;
    return false;
}

static void append_headlines(struct buffer *out, const json_t *summary, size_t spared)
{
    struct headlines lines;
    headlines_make(&lines, summary);
    size_t kept = 0;
    ARRAY_EACH (line, lines) {
        if (is_spared(line, spared))
            buffer_free(&line->text);
        else
            lines.items[kept++] = *line;
    }
    lines.count = kept;
    ARRAY_EACH (line, lines) {
        if (line->trust.quality != QUALITY_MEASURED) {
            buffer_printf(&line->text, " [%s", quality_name(line->trust.quality));
            if (is_first_with_reason(&lines, line) && !is_among_warnings(summary, figure_reason(line->trust)))
                buffer_printf(&line->text, ": %s", figure_reason(line->trust));
            buffer_add(&line->text, "]");
        }
        text_row(out, line->label, buffer_text(&line->text));
    }
    headlines_free(&lines);
}

void old_text_finding(struct buffer *out, const json_t *finding, const json_t *summary)
{
    struct buffer text = {0}, gain = {0};
    bool is_note = text_equal(json_text_at(finding, "severity", ""), "info");
    text_row(out, is_note ? "Note" : "Finding", json_text_at(finding, "summary", ""));
    buffer_add(&text, json_text_at(finding, "advice", ""));
    if (finding_append_brief_gain(&gain, summary, finding))
        buffer_printf(&text, " Saves up to %s.", gain.data);
    text_row(out, "  Try", buffer_text(&text));
    buffer_free(&text);
    buffer_free(&gain);
}

/* Never wrapped, so that the lines can be copied. */
static void append_slurm_script(struct buffer *out, const json_t *summary)
{
    struct buffer script = {0};
    slurm_append_script(&script, summary);
    for (const char *line = buffer_text(&script); *line; line += strcspn(line, "\n") + 1)
        buffer_printf(out, "  %-8s  %.*s\n", line == script.data ? "Ask for" : "", (int)strcspn(line, "\n"), line);
    buffer_free(&script);
}

static size_t lines_in(const struct buffer *text)
{
    size_t count = 0;
    for (size_t i = 0; i < text->size; i++)
        count += text->data[i] == '\n';
    return count;
}

/* The first in full, and as many more as fit within `most_lines`. */
static void append_findings(struct buffer *out, const json_t *summary, size_t most_lines)
{
    const json_t *findings = json_object_get(summary, "findings");
    struct buffer more = {0};
    for (size_t i = 0; i < json_array_size(findings); i++) {
        size_t size = out->size;
        if (!more.size)
            text_finding(out, json_array_get(findings, i), summary);
        if (more.size || (i > 0 && lines_in(out) >= most_lines)) {
            buffer_truncate(out, size);
            const char *id = json_text_at(json_array_get(findings, i), "id", "?");
            if (!strstr(buffer_text(&more), id))
                buffer_printf(&more, "%s%s", more.size ? ", " : "", id);
        }
    }
    if (more.size) {
        buffer_add(&more, " (see the full report)");
        text_row(out, "Also", buffer_text(&more));
    }
    buffer_free(&more);
}

/* As many as fit within `most_lines`, but at least two. */
static void append_warnings(struct buffer *out, const json_t *summary, size_t most_lines)
{
    const json_t *warnings = json_object_get(summary, "warnings");
    size_t count = json_array_size(warnings), shown = 0;
    for (; shown < count && shown < MAX_WARNINGS && (shown < 2 || lines_in(out) < most_lines); shown++)
        text_row(out, "Warning", json_text_at(json_array_get(warnings, shown), "", ""));
    if (count > shown) {
        char *more = xformat("The JSON report has %zu more.", count - shown);
        text_row(out, "Warning", more);
        free(more);
    }
}

static void append_report(struct buffer *out, const json_t *summary, const char *prefix, size_t spared)
{
    struct buffer outcome = {0};
    headline_outcome(&outcome, summary);
    text_append_wrapped(out, prefix, buffer_text(&outcome));
    buffer_free(&outcome);
    struct buffer figures = {0};
    append_headlines(&figures, summary, spared);
    append_slurm_script(&figures, summary);
    append_warnings(&figures, summary, FIGURE_LINES);
    size_t figure_lines = lines_in(&figures) + 1;
    if (json_text_at(summary, "verdict", NULL))
        text_row(out, "Verdict", json_text_at(summary, "verdict", NULL));
    append_findings(out, summary, figure_lines < SCREEN_LINES ? SCREEN_LINES - figure_lines : 0);
    buffer_add(out, buffer_text(&figures));
    buffer_free(&figures);
    const char *folder = json_text_at(summary, "run/folder", NULL);
    if (folder) {
        /* Never wrapped, so that it can be copied. */
        char *path = xformat("%s/" REPORT_FILE, folder);
        if (!file_exists(path))
            path[strlen(folder)] = '\0';
        text_make_printable(path);
        buffer_printf(out, "  %-8s  %s\n", "Results", path);
        free(path);
    }
}

void old_text_report(struct buffer *out, const json_t *summary, const char *prefix)
{
    size_t start = out->size, earlier_lines = lines_in(out);
    size_t most_spared = json_number_at(summary, "run/world_size") > 1 ? COUNT_OF(spare_labels) : 0;
    for (size_t spared = 0;; spared++) {
        append_report(out, summary, prefix, spared);
        if (spared == most_spared || lines_in(out) - earlier_lines <= SCREEN_LINES)
            return;
        buffer_truncate(out, start);
    }
}

void old_text_warnings(struct buffer *out, const json_t *summary)
{
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(summary, "warnings"), index, warning) {
        if (index == MAX_WARNINGS_IN_FULL_REPORT) {
            buffer_printf(out, "jobmeter: warning: the JSON report has %zu more.\n",
                          json_array_size(json_object_get(summary, "warnings")) - index);
            break;
        }
        char *text = xstrdup(json_text_at(warning, "", ""));
        text_make_printable(text);
        buffer_printf(out, "jobmeter: warning: %s\n", text);
        free(text);
    }
}

static int write_text(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct buffer text = {0};
    text_report(&text, report->summary, "");
    fputs(buffer_text(&text), out);
    buffer_free(&text);
    return 0;
}

const struct format text_format = {"text",
                                   ".txt",
                                   "the summary on one screen",
                                   .write = write_text,
                                   .write_comparison = comparison_as_text,
                                   .write_many = totals_as_text};

/* BRIDGE */
void(text_report)(struct buffer *out, const struct summary *summary, const char *prefix)
{
    json_t *json = summary_to_json(summary);
    old_text_report(out, json, prefix);
    json_decref(json);
}

void(text_warnings)(struct buffer *out, const struct summary *summary)
{
    json_t *json = summary_to_json(summary);
    old_text_warnings(out, json);
    json_decref(json);
}

void(text_finding)(struct buffer *out, const struct summary_finding *finding, const struct summary *summary)
{
    json_t *json = summary_to_json(summary), *item = object_to_json(summary_finding_type(), finding, NULL);
    old_text_finding(out, item, json);
    json_decref(json);
    json_decref(item);
}
