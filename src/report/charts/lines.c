#include "report/charts/lines.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "base/text.h"
#include "model/combined.h"
#include "report/field_words.h"

#include <math.h>
#include <stdio.h>

/* A line is about one GPU or one node. */
struct subject {
    const struct node *node;
    const struct summary_gpu *gpu; /* It is NULL for a whole node. */
    const char *entity;            /* If it is set, no other entity counts. */
    double limit;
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
    /* The step doubles as the buckets of a series do, so that it never splits one. */
    while (grid.seconds >= grid.step * (double)most_points)
        grid.step *= 2;
    grid.points = (size_t)ceil(grid.seconds / grid.step - 1e-6);
    return grid;
}

const char *chart_unit_name(enum unit unit)
{
    static const char *const names[] = {
        [UNIT_PERCENT] = "percent", [UNIT_BYTES] = "bytes",     [UNIT_BYTES_PER_SECOND] = "bytes_per_second",
        [UNIT_WATTS] = "watts",     [UNIT_CELSIUS] = "celsius", [UNIT_CORES] = "cores",
    };
    return names[unit];
}

struct quantity chart_quantity(enum unit unit, double value)
{
    struct quantity out = unit_quantity(unit, value, NULL);
    if (unit == UNIT_CORES)
        snprintf(out.text, sizeof(out.text), "%s core%s", format_cores(value).text, PLURAL(round(value * 100) / 100));
    return out;
}

static bool is_of_gpus(const struct panel_source *source)
{
    return metric_table[source->metric].scope == SCOPE_GPU;
}

/* `index` is a place in the summary's GPUs or nodes, whichever the source is about. */
static double limit_of(const struct summary *summary, const struct panel *panel, const struct panel_source *source,
                       size_t index)
{
    if (!panel->limit_label || index >= (is_of_gpus(source) ? summary->gpus.count : summary->nodes.count))
        return NAN;
    struct value limit = is_of_gpus(source)
                             ? value_at(summary_gpu_type(), &summary->gpus.items[index], panel->limit_offset)
                             : value_at(summary_node_type(), &summary->nodes.items[index], panel->limit_offset);
    return value_figure(limit).value;
}

/* The summary lists nodes and GPUs in the order in which they are walked here. */
static struct subjects subjects_of(const struct report *report, const struct panel *panel,
                                   const struct panel_source *source)
{
    const struct summary *summary = report->summary;
    const char *only = panel->entity;
    struct subjects subjects = {0};
    size_t index = 0;
    ARRAY_EACH (node, report->run->nodes) {
        if (!is_of_gpus(source)) {
            if (node_series(node, source->metric, only))
                *ARRAY_PUSH(subjects) = (struct subject){node, NULL, only, limit_of(summary, panel, source, index)};
            index++;
            continue;
        }
        GPU_EACH (gpu, node) {
            if (index < summary->gpus.count && node_series(node, source->metric, gpu->id) &&
                (!only || text_equal(gpu->id, only)))
                *ARRAY_PUSH(subjects) = (struct subject){node, &summary->gpus.items[index], gpu->id,
                                                         limit_of(summary, panel, source, index)};
            index++;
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

/* Several subjects give their mean. */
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
static bool has_several_vendors(const struct summary *summary)
{
    ARRAY_EACH (gpu, summary->gpus)
        if (!text_equal(text_or(gpu->vendor, ""), text_or(summary->gpus.items[0].vendor, "")))
            return true;
    return false;
}

static char *label_of(const struct report *report, const struct subject *subject, const struct panel_source *source)
{
    struct buffer label = {0};
    if (*source->label)
        buffer_printf(&label, "%s%s", source->label, subject->gpu ? ", " : "");
    if (subject->gpu && has_several_vendors(report->summary))
        buffer_printf(&label, "%s ", text_or(subject->gpu->vendor, ""));
    if (subject->gpu)
        buffer_printf(&label, "GPU %d", integer_or(subject->gpu->index, 0));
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
    if (!*source->label)
        return xformat("Mean of %zu GPUs", count);
    return xformat("%s, mean of %zu%s", source->label, count, is_of_gpus(source) ? "" : " nodes");
}

static void note_limit(struct chart_lines *lines, double limit)
{
    lines->lowest_limit = fmin(lines->lowest_limit, limit);
    lines->highest_limit = fmax(lines->highest_limit, limit);
}

/* A condensed run has only these means, since its nodes have dropped their series. */
static void add_overview(struct chart_lines *lines, const struct report *report, const struct panel *panel,
                         const struct panel_source *source, struct chart_grid grid)
{
    ARRAY_EACH (overview, report->run->overviews) {
        if (overview->metric != source->metric || overview->round != report->run->nodes.items[0].round || panel->entity)
            continue;
        const struct summary *summary = report->summary;
        for (size_t i = 0; i < (is_of_gpus(source) ? summary->gpus.count : summary->nodes.count); i++)
            note_limit(lines, limit_of(summary, panel, source, i));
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
        struct subjects subjects = subjects_of(report, panel, source);
        /* Several lines for each of several GPUs would not fit the legend. */
        bool is_crowded =
            subjects.count * sources > MAX_CHART_LINES || (is_of_gpus(source) && sources > 1 && subjects.count > 1);
        ARRAY_EACH (subject, subjects) {
            note_limit(lines, subject->limit);
            lines->has_suspect_readings |=
                subject->gpu && gpu_is_suspect(subject->node, subject->entity, source->metric);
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
