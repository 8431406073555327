#include "report/charts/lines.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/figures.h"
#include "base/json.h"
#include "base/text.h"
#include "model/combined.h"
#include "report/field_words.h"

#include <math.h>
#include <stdio.h>

/* A GPU or a node: what one line is about. */
struct subject {
    const struct node *node;
    const char *gpu;     /* Its entity, or NULL for the whole node. */
    const json_t *entry; /* In the summary. */
    const char *entity;  /* The only one that counts, or NULL. */
};

struct subjects {
    struct subject *items;
    size_t count, capacity;
};

struct chart_grid chart_grid_of(const struct run *run, size_t most_points)
{
    struct chart_grid grid = {.step = SERIES_FINEST_SECONDS};
    ARRAY_EACH (node, run->nodes)
        grid.seconds = fmax(grid.seconds, node->seconds);
    if (!isfinite(grid.seconds))
        return (struct chart_grid){0};
    /* As the series widen their buckets, so that a step never splits one. */
    while (grid.seconds >= grid.step * (double)most_points)
        grid.step *= 2;
    grid.points = (size_t)ceil(grid.seconds / grid.step - 1e-6);
    return grid;
}

struct quantity chart_quantity(const char *unit, double value)
{
    struct quantity out = field_quantity(NULL, unit, value);
    if (text_equal(unit, "cores"))
        snprintf(out.text, sizeof(out.text), "%s core%s", format_cores(value).text, PLURAL(round(value * 100) / 100));
    return out;
}

/* The summary lists nodes and GPUs in the order in which they are walked here. */
static struct subjects subjects_with(const struct report *report, enum metric_id metric, const char *only)
{
    struct subjects subjects = {0};
    size_t nodes = 0, gpus = 0;
    ARRAY_EACH (node, report->run->nodes) {
        const json_t *entry = json_array_get(json_object_get(report->summary, "nodes"), nodes++), *record;
        if (metric_table[metric].scope != SCOPE_GPU) {
            if (node_series(node, metric, only))
                *ARRAY_PUSH(subjects) = (struct subject){node, NULL, entry, only};
            continue;
        }
        void *cursor = NULL;
        for (const char *gpu; (gpu = gpu_next(node, &cursor, &record));) {
            entry = json_array_get(json_object_get(report->summary, "gpus"), gpus++);
            if (node_series(node, metric, gpu) && (!only || text_equal(gpu, only)))
                *ARRAY_PUSH(subjects) = (struct subject){node, gpu, entry, gpu};
        }
    }
    return subjects;
}

static struct stats *points_of(const struct series *series, double scale, struct chart_grid grid)
{
    struct stats *points = xcalloc(grid.points + 1, sizeof(*points));
    for (size_t i = 0; i < grid.points; i++) {
        struct stats one = series_between(series, (double)i * grid.step, (double)(i + 1) * grid.step);
        points[i] = (struct stats){one.minimum * scale, one.maximum * scale, one.mean * scale, one.seconds};
    }
    return points;
}

/* Of one subject, or the mean of several. */
static struct stats *points_of_subjects(const struct subject *subjects, size_t count, const struct panel_source *source,
                                        struct chart_grid grid)
{
    struct series *mean = NULL;
    for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
        struct series *all = subject->entity ? NULL : combined_of_node(subject->node, source->metric);
        combined_add(&mean, subject->entity ? node_series(subject->node, source->metric, subject->entity) : all,
                     COMBINE_MEAN);
        series_free(all);
    }
    struct stats *points = points_of(mean, source->scale, grid);
    series_free(mean);
    return points;
}

/* Each vendor numbers its GPUs from 0. */
static bool has_several_vendors(const json_t *summary)
{
    size_t index;
    json_t *gpu;
    json_array_foreach (json_object_get(summary, "gpus"), index, gpu)
        if (!text_equal(json_text_at(gpu, "vendor", ""), json_text_at(summary, "gpus/0/vendor", "")))
            return true;
    return false;
}

static char *label_of(const struct report *report, const struct subject *subject, const struct panel_source *source)
{
    struct buffer label = {0};
    if (!text_equal(source->label, "GPU"))
        buffer_printf(&label, "%s%s", source->label, subject->gpu ? ", " : "");
    if (subject->gpu && has_several_vendors(report->summary))
        buffer_printf(&label, "%s ", json_text_at(subject->entry, "vendor", ""));
    if (subject->gpu)
        buffer_printf(&label, "GPU %d", json_int_at(subject->entry, "index", 0));
    if (report->run->nodes.count > 1)
        buffer_printf(&label, " on %s", subject->node->host);
    return buffer_take(&label);
}

/* Takes over `line`, and drops it if it is all gap. */
static void add_line(struct chart_lines *lines, struct chart_line line, struct chart_grid grid)
{
    double peak = NAN;
    for (size_t i = 0; i < grid.points; i++)
        peak = fmax(peak, line.points[i].maximum);
    if (isnan(peak)) {
        free(line.label);
        free(line.points);
        return;
    }
    lines->peak = fmax(lines->peak, peak);
    lines->items[lines->count++] = line;
}

static char *label_of_mean(const struct panel_source *source, size_t count)
{
    if (text_equal(source->label, "GPU"))
        return xformat("Mean of %zu GPUs", count);
    return xformat("%s, mean of %zu%s", source->label, count,
                   metric_table[source->metric].scope == SCOPE_GPU ? "" : " nodes");
}

static void note_limit(struct chart_lines *lines, const struct panel *panel, const json_t *entry)
{
    double limit = panel->limit ? json_number_at(entry, panel->limit) : NAN;
    lines->lowest_limit = fmin(lines->lowest_limit, limit);
    lines->highest_limit = fmax(lines->highest_limit, limit);
}

/* In a condensed run, this is all there is. */
static void add_overview(struct chart_lines *lines, const struct report *report, const struct panel *panel,
                         const struct panel_source *source, struct chart_grid grid)
{
    ARRAY_EACH (overview, report->run->overviews) {
        if (overview->metric != source->metric || overview->round != report->run->nodes.items[0].round || panel->entity)
            continue;
        size_t index;
        json_t *entry;
        const char *list = metric_table[source->metric].scope == SCOPE_GPU ? "gpus" : "nodes";
        json_array_foreach (json_object_get(report->summary, list), index, entry)
            note_limit(lines, panel, entry);
        lines->has_suspect_readings |= overview->has_suspect_readings;
        add_line(lines,
                 (struct chart_line){label_of_mean(source, overview->subjects),
                                     points_of(overview->mean, source->scale, grid)},
                 grid);
    }
}

void chart_lines_make(struct chart_lines *lines, const struct report *report, const struct panel *panel,
                      struct chart_grid grid)
{
    *lines = (struct chart_lines){.peak = NAN, .lowest_limit = NAN, .highest_limit = NAN};
    size_t sources = 0;
    while (sources < MAX_PANEL_SOURCES && panel->sources[sources].label)
        sources++;
    for (const struct panel_source *source = panel->sources; source < panel->sources + sources; source++) {
        struct subjects subjects = subjects_with(report, source->metric, panel->entity);
        bool is_of_gpus = metric_table[source->metric].scope == SCOPE_GPU;
        /* Several lines for each of several GPUs would not fit the legend. */
        bool is_crowded =
            subjects.count * sources > MAX_CHART_LINES || (is_of_gpus && sources > 1 && subjects.count > 1);
        ARRAY_EACH (subject, subjects) {
            note_limit(lines, panel, subject->entry);
            lines->has_suspect_readings |= subject->gpu && gpu_is_suspect(subject->node, subject->gpu, source->metric);
            if (!is_crowded)
                add_line(lines,
                         (struct chart_line){label_of(report, subject, source),
                                             points_of_subjects(subject, 1, source, grid)},
                         grid);
        }
        if (is_crowded)
            add_line(lines,
                     (struct chart_line){label_of_mean(source, subjects.count),
                                         points_of_subjects(subjects.items, subjects.count, source, grid)},
                     grid);
        add_overview(lines, report, panel, source, grid);
        free(subjects.items);
    }
}

void chart_lines_free(struct chart_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        free(lines->items[i].label);
        free(lines->items[i].points);
    }
}
