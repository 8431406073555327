/* The charts as TensorBoard's scalars, and the summary and findings as its text. A step is a millisecond of the run. */
#include "base/clock.h"
#include "base/file.h"
#include "base/links.h"
#include "base/output.h"
#include "base/text.h"
#include "report/charts/lines.h"
#include "report/event_file.h"
#include "report/markup.h"
#include "report/view/gain.h"

#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define LATEST_SECONDS 1e12

static struct event_time time_at(double started, double seconds)
{
    seconds = fmin(fmax(seconds, 0), LATEST_SECONDS);
    return (struct event_time){started + seconds, llround(seconds * 1000)};
}

/* TensorBoard's Markdown knows fewer backslash escapes than GitHub's, so those become HTML's. */
static void add_text(FILE *out, struct event_time time, const char *tag, const char *markdown)
{
    struct buffer text = {0};
    bool is_code = false;
    for (const char *c = markdown; *c; c++) {
        is_code ^= text_starts_with(c, "\n```");
        if (*c == '\\' && c[1] && !is_code)
            buffer_printf(&text, "&#%d;", *++c);
        else
            buffer_append(&text, c, 1);
    }
    event_file_add_markdown(out, time, tag, buffer_text(&text));
    buffer_free(&text);
}

static void add_panel(FILE *out, const struct report *report, const struct panel *panel, double started)
{
    struct chart_grid grid = chart_grid_of(report->run, SERIES_BUCKETS);
    struct chart_lines lines;
    chart_lines_make(&lines, report, panel, grid);
    for (size_t i = 0; i < lines.count && !(lines.peak == 0 && panel->is_hidden_at_zero); i++) {
        /* TensorBoard groups the charts by what comes before the slash. */
        char *tag = xformat("%s (%s)/%s", panel->title, chart_unit_name(panel->unit), lines.items[i].label);
        for (size_t point = 0; point < grid.points; point++)
            if (lines.items[i].points[point].seconds > 0)
                event_file_add_scalar(out, time_at(started, (double)point * grid.step), tag,
                                      lines.items[i].points[point].mean);
        free(tag);
    }
    chart_lines_free(&lines);
}

static void add_findings(FILE *out, const struct summary *summary, double started)
{
    for (size_t index = 0; index < summary->findings.count; index++) {
        const struct summary_finding *finding = &summary->findings.items[index];
        struct buffer text = {0};
        buffer_printf(&text, "**%s**: ", text_or(severity_name(finding->severity), "info"));
        markdown_append_text(&text, text_or(finding->summary, ""));
        buffer_add(&text, "\n\n");
        markdown_append_text(&text, text_or(finding->advice, ""));
        struct buffer gain = {0};
        gain_append(&gain, summary, finding, GAIN_FULL);
        buffer_add(&text, gain.size ? "\n\n" : "");
        markdown_append_text(&text, buffer_text(&gain));
        buffer_free(&gain);
        /* The number keeps their order, and two with one id apart. */
        char *tag = xformat("findings/%zu %s", index + 1, text_or(finding->id, ""));
        add_text(out, time_at(started, finding->start_seconds), tag, text.data);
        free(tag);
        buffer_free(&text);
    }
}

static int add_summary(FILE *out, const struct report *report, double started, struct error *err)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return error_from_errno(err, "cannot make the summary");
    int status = markdown_format.write(report, stream, err);
    if (fclose(stream) == 0 && status == 0)
        add_text(out, time_at(started, 0), "summary", text);
    free(text);
    return status;
}

static int write_events(const struct report *report, FILE *out, struct error *err)
{
    double started = clock_parse(text_or(report->summary->run.started, ""));
    /* A log may have no dates. */
    if (isnan(started))
        started = 0;
    event_file_start(out, started);
    for (const struct panel *panel = panel_table; panel->title; panel++)
        add_panel(out, report, panel, started);
    add_findings(out, report->summary, started);
    return add_summary(out, report, started, err);
}

/* Gives the end of a run's event files' names, by which a later export of that run knows them. */
static char *suffix_of(const struct summary *summary)
{
    char *identity = xformat("%s/%s/%s", text_or(summary->run.name, ""), text_or(summary->run.id, ""),
                             text_or(summary->run.started, ""));
    char *suffix = xformat("jobmeter-%08lx", crc32(0, (const Bytef *)identity, (uInt)strlen(identity)));
    free(identity);
    return suffix;
}

static bool holds_other_events(const char *folder, const char *suffix)
{
    struct name_list names;
    bool found = false;
    folder_list(folder, &names);
    ARRAY_EACH (name, names)
        found |= strstr(*name, "tfevents") && !strstr(*name, suffix);
    name_list_free(&names);
    return found;
}

static void remove_earlier(const char *folder, const char *suffix, const char *latest)
{
    struct name_list names;
    folder_list(folder, &names);
    ARRAY_EACH (name, names) {
        char *path = xformat("%s/%s", folder, *name);
        if (text_starts_with(*name, "events.out.tfevents.") && text_ends_with(*name, suffix) &&
            strcmp(*name, latest) < 0)
            unlink(path);
        free(path);
    }
    name_list_free(&names);
}

static char *subfolder_for(const char *folder, const struct summary *summary)
{
    char *path = xformat("%s/jobmeter-%.*s-%.*s", folder, TEXT_AT_MOST(100, text_or(summary->run.name, "run")),
                         TEXT_AT_MOST(100, text_or(summary->run.id, "log")));
    for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/'));)
        *slash = '-';
    char *unlinked = link_free_name(path);
    free(path);
    return unlinked;
}

static int save_events(const struct report *report, const char *folder, struct error *err)
{
    char *suffix = suffix_of(report->summary);
    /* TensorBoard takes a folder's files for one run, and ours would cut the other's curves off. */
    char *target = holds_other_events(folder, suffix) ? subfolder_for(folder, report->summary) : xstrdup(folder);
    /* The name is new each time, since TensorBoard does not read a file again. */
    char *path = xformat("%s/events.out.tfevents.%.6f.%s", target, clock_unix(), suffix);
    struct output output;
    int status = folder_create(target, err) < 0 ? -1 : output_open(&output, path, err);
    if (status == 0 && (status = write_events(report, output.stream, err)) < 0)
        output_abandon(&output);
    if (status == 0 && (status = output_finish(&output, err)) == 0) {
        remove_earlier(folder, suffix, text_basename(path));
        remove_earlier(target, suffix, text_basename(path));
    }
    free(path);
    free(target);
    free(suffix);
    return status;
}

const struct format tensorboard_format = {"tensorboard", NULL,
                                          "curves and findings as event files, in the folder after -o",
                                          .needs_samples = true, .save_in_folder = save_events};
