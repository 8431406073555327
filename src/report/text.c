#include "report/text.h"

#include "base/file.h"
#include "base/text.h"
#include "report/compare/writers.h"
#include "report/format.h"
#include "report/totals/writers.h"
#include "report/view/view.h"
#include "store/folders.h"

#include <string.h>

#define MAX_WARNINGS 4
/* This leaves a line for the prompt. */
#define SCREEN_LINES 23
/* This leaves room for the verdict and a finding. */
#define FIGURE_LINES 13

void text_row(struct buffer *out, const char *label, const char *text)
{
    char *start = xformat("  %-8s  ", label);
    text_append_wrapped(out, start, text);
    free(start);
}

/* A reason is printed once. A summary links a warning to the figures that it concerns only by quoting their reason. */
static bool is_printed_elsewhere(const struct summary_view *view, const struct headline *line, enum drop_order kept)
{
    for (const struct headline *earlier = view->headlines.items; earlier < line; earlier++)
        if (earlier->drop_order >= kept && !earlier->has_routine_reason &&
            earlier->caveat.quality == line->caveat.quality && text_equal(earlier->caveat.reason, line->caveat.reason))
            return true;
    ARRAY_EACH (warning, *view->warnings)
        if (strcasestr(*warning, line->caveat.reason))
            return true;
    return false;
}

/* The lines that come before `kept` in the order of dropping are left out. */
static void append_headlines(struct buffer *out, const struct summary_view *view, enum drop_order kept)
{
    ARRAY_EACH (line, view->headlines) {
        if (line->drop_order < kept)
            continue;
        struct buffer text = {0};
        buffer_add(&text, buffer_text(&line->text));
        if (line->caveat.quality != QUALITY_MEASURED) {
            buffer_printf(&text, " [%s", quality_name(line->caveat.quality));
            if (!line->has_routine_reason && !is_printed_elsewhere(view, line, kept))
                buffer_printf(&text, ": %s", line->caveat.reason);
            buffer_add(&text, "]");
        }
        text_row(out, line->label, text.data);
        buffer_free(&text);
    }
}

static void append_finding(struct buffer *out, const struct finding_view *finding)
{
    struct buffer advice = {0};
    text_row(out, finding->is_note ? "Note" : "Finding", finding->statement);
    buffer_add(&advice, text_or(finding->advice, ""));
    if (finding->brief_gain.size)
        buffer_printf(&advice, "%s%s.", advice.size ? " " : "", finding->brief_gain.data);
    if (advice.size)
        text_row(out, finding->advice ? "  Try" : "  Gain", advice.data);
    buffer_free(&advice);
}

void text_finding(struct buffer *out, const struct summary_finding *finding, const struct summary *summary)
{
    struct finding_view view;
    finding_view_make(&view, summary, finding);
    append_finding(out, &view);
    finding_view_free(&view);
}

/* The lines are never wrapped, so that they can be copied. */
static void append_slurm_script(struct buffer *out, const char *script)
{
    for (const char *line = script; *line; line += strcspn(line, "\n") + 1)
        buffer_printf(out, "  %-8s  %.*s\n", line == script ? "Ask for" : "", (int)strcspn(line, "\n"), line);
}

static size_t lines_in(const struct buffer *text)
{
    size_t count = 0;
    for (size_t i = 0; i < text->size; i++)
        count += text->data[i] == '\n';
    return count;
}

static void append_profile(struct buffer *out, const struct headlines *lines, enum drop_order kept)
{
    const char *label = "";
    ARRAY_EACH (line, *lines) {
        if (line->drop_order < kept)
            continue;
        text_row(out, text_equal(line->label, label) ? "" : line->label, buffer_text(&line->text));
        label = line->label;
    }
}

void text_current(struct buffer *out, const struct current_view *view)
{
    if (view->heading.size)
        text_row(out, view->label, view->heading.data);
    if (view->has_finding)
        append_finding(out, &view->finding);
    append_profile(out, &view->lines, DROP_FURTHER_PROFILE);
}

/* Appends the first finding and as many more as fit within `most_lines`, and names the rest. */
static void append_findings(struct buffer *out, const struct summary_view *view, size_t most_lines)
{
    struct name_list rest = {0};
    ARRAY_EACH (finding, view->findings) {
        if (finding->is_explained)
            continue;
        size_t size = out->size;
        if (!rest.count)
            append_finding(out, finding);
        if (rest.count || (finding > view->findings.items && lines_in(out) >= most_lines)) {
            buffer_truncate(out, size);
            name_list_add_once(&rest, finding->id);
        }
    }
    if (rest.count) {
        struct buffer ids = {0};
        for (size_t i = 0; i < rest.count; i++)
            buffer_printf(&ids, "%s%s", i ? ", " : "", rest.items[i]);
        buffer_add(&ids, " (see the full report)");
        text_row(out, "Also", ids.data);
        buffer_free(&ids);
    }
    name_list_free(&rest);
}

/* Appends as many as fit within `most_lines`, but at least two. */
static void append_warnings(struct buffer *out, const struct name_list *warnings, size_t most_lines)
{
    size_t shown = 0;
    for (; shown < warnings->count && shown < MAX_WARNINGS && (shown < 2 || lines_in(out) < most_lines); shown++)
        text_row(out, "Warning", warnings->items[shown]);
    if (warnings->count > shown) {
        char *more = xformat("The JSON report has %zu more.", warnings->count - shown);
        text_row(out, "Warning", more);
        free(more);
    }
}

/* The path is never wrapped, so that it can be copied. */
static void append_results(struct buffer *out, const char *folder)
{
    char *path = xformat("%s/" REPORT_FILE, folder);
    if (!file_exists(path))
        path[strlen(folder)] = '\0';
    text_make_printable(path);
    buffer_printf(out, "  %-8s  %s\n", "Results", path);
    free(path);
}

static void append_view(struct buffer *out, const struct summary_view *view, const char *prefix, enum drop_order kept)
{
    struct buffer figures = {0};
    append_headlines(&figures, view, kept);
    size_t headlines_size = figures.size;
    append_slurm_script(&figures, buffer_text(&view->slurm_script));
    append_warnings(&figures, view->warnings, FIGURE_LINES);
    size_t figure_lines = lines_in(&figures) + 1;
    text_append_wrapped(out, prefix, buffer_text(&view->outcome));
    if (view->verdict)
        text_row(out, view->is_running ? "So far" : "Verdict", view->verdict);
    if (view->last_seen.size)
        text_row(out, "Stack", view->last_seen.data);
    if (!view->findings_come_last)
        append_findings(out, view, figure_lines < SCREEN_LINES ? SCREEN_LINES - figure_lines : 0);
    /* The profile takes no room from the findings and warnings. Next to a failure, it would read as its cause. */
    size_t before_profile = view->has_failed ? headlines_size : 0;
    buffer_append(out, buffer_text(&figures), before_profile);
    append_profile(out, &view->profile_lines, kept);
    buffer_add(out, buffer_text(&figures) + before_profile);
    if (view->findings_come_last)
        append_findings(out, view, 0);
    buffer_free(&figures);
}

void text_report(struct buffer *out, const struct summary *summary, const char *prefix)
{
    struct summary_view view;
    summary_view_make(&view, summary);
    size_t start = out->size, earlier_lines = lines_in(out);
    for (enum drop_order kept = DROP_FURTHER_PROFILE; kept <= DROP_NEVER; kept++) {
        buffer_truncate(out, start);
        append_view(out, &view, prefix, kept);
        if (summary->run.folder)
            append_results(out, summary->run.folder);
        if ((summary->run.world_size <= 1 && kept > DROP_FURTHER_PROFILE) ||
            lines_in(out) - earlier_lines <= SCREEN_LINES)
            break;
    }
    summary_view_free(&view);
}

void text_warnings(struct buffer *out, const struct summary *summary)
{
    const struct name_list *warnings = &summary->warnings;
    for (size_t i = 0; i < warnings->count && i < MAX_WARNINGS_IN_FULL_REPORT; i++) {
        char *text = xstrdup(warnings->items[i]);
        text_make_printable(text);
        buffer_printf(out, "jobmeter: warning: %s\n", text);
        free(text);
    }
    if (warnings->count > MAX_WARNINGS_IN_FULL_REPORT)
        buffer_printf(out, "jobmeter: warning: the JSON report has %zu more.\n",
                      warnings->count - MAX_WARNINGS_IN_FULL_REPORT);
}

static int write_text(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct buffer text = {0};
    struct current_view current;
    text_report(&text, report->summary, "");
    if (current_view_if_changed(&current, report->run, report->summary)) {
        buffer_add(&text, "\n");
        text_current(&text, &current);
    }
    current_view_free(&current);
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
