#include "report/charts/charts.h"

#include "base/text.h"
#include "report/charts/heat_map.h"
#include "report/charts/lines.h"
#include "report/field_words.h"
#include "report/markup.h"
#include "report/view/outcome.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MIN_POINTS 5
#define MAX_TICK_STEPS 4
#define HEADROOM 1.08
/* A limit further above the peak than this would flatten the lines, so only the note names it. */
#define FARTHEST_DRAWN_LIMIT 4.0

/* These middle tones show on a light page, a dark one and paper. */
static const char *const line_colors[MAX_CHART_LINES] = {"#3b82f6", "#ee8420", "#1ba46c", "#de4f9a",
                                                         "#9068f0", "#12aac2", "#b09a00", "#8a7060"};

static const struct {
    const char *label, *color;
} phase_spans[PHASE_UNKNOWN + 1] = {
    [PHASE_STARTUP] = {"Start-up", "#7c8cf0"},
    [PHASE_STEADY] = {"Steady work", NULL},
    [PHASE_STALL] = {"Stall", "#f0a020"},
    [PHASE_IDLE_TAIL] = {"Idle tail", "#8892a0"},
};

/* Appends `before`, then a JSON string, or null. */
struct level_text {
    char text[16];
};

/* Writes four digits, as in 1234e6. printf would take several times as long, while the job's exit waits. */
static struct level_text level_text(double level)
{
    struct level_text out = {"0"};
    if (!(fabs(level) > 1e-9 && fabs(level) < 1e30))
        return out;
    char *end = out.text;
    if (level < 0)
        *end++ = '-';
    int exponent = 0;
    for (level = fabs(level); level >= 9999.5; exponent++)
        level /= 10;
    for (; level < 999.95; exponent--)
        level *= 10;
    int digits = (int)(level + 0.5), place = 1000;
    for (; digits % 10 == 0 && exponent != 0 && place > 1; exponent++, place /= 10)
        digits /= 10;
    for (; place; place /= 10)
        *end++ = (char)('0' + digits / place % 10);
    if (exponent) {
        *end++ = 'e';
        if (exponent < 0)
            *end++ = '-';
        if (abs(exponent) >= 10)
            *end++ = (char)('0' + abs(exponent) / 10);
        *end++ = (char)('0' + abs(exponent) % 10);
    }
    return out;
}

static void append_point(struct buffer *out, struct stats point)
{
    if (!(point.seconds > 0)) {
        buffer_add(out, "null");
        return;
    }
    struct level_text minimum = level_text(point.minimum), maximum = level_text(point.maximum);
    if (text_equal(minimum.text, maximum.text)) {
        buffer_add(out, maximum.text);
        return;
    }
    struct level_text mean = level_text(point.mean);
    const char *parts[] = {"[", minimum.text, ",", mean.text, ",", maximum.text, "]"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add(out, parts[i]);
}

static bool is_in_bytes(const struct panel *panel)
{
    return panel->unit == UNIT_BYTES || panel->unit == UNIT_BYTES_PER_SECOND;
}

/* Gives a round distance between ticks. For bytes, it is round in the binary unit that they are shown in. */
static double tick_step(const struct panel *panel, double top)
{
    double unit = is_in_bytes(panel) ? pow(KIB, floor(log(top) / log(KIB))) : 1;
    double least = top / unit / MAX_TICK_STEPS, decade = pow(10, floor(log10(least)));
    static const double multiples[] = {1, 2, 2.5, 5};
    for (size_t i = 0; i < COUNT_OF(multiples); i++)
        if (decade * multiples[i] >= least)
            return unit * decade * multiples[i];
    return unit * decade * 10;
}

static void append_axis(struct buffer *out, const struct panel *panel, const struct chart_lines *lines)
{
    double limit = lines->lowest_limit;
    bool draws_limit = limit > 0 && (limit <= FARTHEST_DRAWN_LIMIT * lines->peak || lines->peak <= 0);
    double least_top = panel->unit == UNIT_PERCENT ? 100 : is_in_bytes(panel) ? KIB : 1;
    double highest = fmin(fmax(fmax(lines->peak, draws_limit ? limit : 0), least_top), 1e30);
    double step = tick_step(panel, highest);
    int ticks = (int)(highest * HEADROOM / step);
    double top = fmax(highest, ticks * step) * HEADROOM;
    buffer_printf(out, ",\"top\":%.6g,\"limit\":%s,\"ticks\":[[0,\"0\"]", top,
                  draws_limit ? level_text(limit).text : "null");
    for (int i = 1; i <= ticks; i++) {
        buffer_printf(out, ",[%.6g", i * step);
        script_append_text(out, ",", unit_quantity_beside(panel->unit, i * step, ticks * step, NULL).text);
        buffer_add(out, "]");
    }
    buffer_add(out, "]");
}

static void append_panel(struct buffer *out, const struct panel *panel, const struct chart_lines *lines, size_t points)
{
    struct buffer note = {0};
    if (lines->count)
        buffer_printf(&note, "peak %s", chart_quantity(panel->unit, lines->peak).text);
    else
        buffer_add(&note, "no readings");
    if (lines->lowest_limit > 0)
        buffer_printf(&note, " · %s %s", panel->limit_label, chart_quantity(panel->unit, lines->lowest_limit).text);
    if (lines->lowest_limit > 0 && lines->highest_limit > lines->lowest_limit)
        buffer_printf(&note, " to %s", chart_quantity(panel->unit, lines->highest_limit).text);
    if (lines->has_suspect_readings)
        buffer_add(&note, " · has suspect readings");
    script_append_text(out, "{\"title\":", panel->title);
    script_append_text(out, ",\"unit\":", chart_unit_name(panel->unit));
    script_append_text(out, ",\"note\":", buffer_text(&note));
    buffer_free(&note);
    append_axis(out, panel, lines);
    buffer_add(out, ",\"lines\":[");
    for (size_t line = 0; line < lines->count; line++) {
        script_append_text(out, line ? ",\n{\"label\":" : "\n{\"label\":", lines->items[line].label);
        script_append_text(out, ",\"color\":", line_colors[line]);
        for (size_t i = 0; i < points; i++) {
            buffer_add(out, i ? "," : ",\"points\":[");
            append_point(out, lines->items[line].points[i]);
        }
        buffer_add(out, "]}");
    }
    buffer_add(out, "]}");
}

static void append_span(struct buffer *out, const char *label, const char *color, int lane, double start, double end)
{
    script_append_text(out, out->data[out->size - 1] == '[' ? "{\"label\":" : ",{\"label\":", label);
    script_append_text(out, ",\"color\":", color);
    if (lane)
        buffer_printf(out, ",\"lane\":%d", lane);
    buffer_printf(out, ",\"start\":%.3f,\"end\":%.3f}", start, end);
}

static void append_region_spans(struct buffer *out, const struct series *seconds, const char *color, int lane)
{
    char *label = xformat("Region %s", entity_name(seconds->entity));
    const struct bucket *buckets = seconds->buckets.items;
    for (size_t first = 0, end; first < seconds->buckets.count; first = end + 1) {
        for (end = first; end < seconds->buckets.count && buckets[end].seconds > 0 && buckets[end].mean > 0.5;)
            end++;
        if (end > first)
            append_span(out, label, color, lane, (double)first * seconds->bucket_seconds,
                        (double)end * seconds->bucket_seconds);
    }
    free(label);
}

/* Appends one rank's longest regions, except any that fill the whole run. Regions nest, so each has its own lane. */
static void append_regions(struct buffer *out, const struct node *node)
{
    static const char *const colors[] = {"#1ba46c", "#de4f9a", "#12aac2", "#9068f0", "#b09a00"};
    double shorter_than = 0.95 * node->seconds;
    for (size_t i = 0; i < COUNT_OF(colors); i++) {
        const struct series *longest = NULL;
        ARRAY_EACH (region, node->regions.all)
            if (region->rank == node->regions.all.items[0].rank && series_total(region->seconds) < shorter_than &&
                !(series_total(region->seconds) <= series_total(longest)))
                longest = region->seconds;
        if (!longest)
            return;
        append_region_spans(out, longest, colors[i], (int)i + 1);
        shorter_than = series_total(longest);
    }
}

static void append_spans(struct buffer *out, const struct report *report)
{
    buffer_add(out, ",\"spans\":[");
    ARRAY_EACH (phase, report->summary->phases)
        if (phase_spans[phase->kind].label && phase->end_seconds > phase->start_seconds)
            append_span(out, phase_spans[phase->kind].label, phase_spans[phase->kind].color, 0, phase->start_seconds,
                        phase->end_seconds);
    append_regions(out, &report->run->nodes.items[0]);
    buffer_add(out, "]");
}

static void append_opening(struct buffer *out, const struct report *report, struct chart_grid grid)
{
    struct buffer title = {0};
    outcome_append(&title, report->summary);
    script_append_text(out, "{\"title\":", buffer_text(&title));
    buffer_free(&title);
    buffer_printf(out, ",\"seconds\":%.3f,\"step\":%.1f", grid.seconds, grid.step);
    append_spans(out, report);
    buffer_add(out, ",\"panels\":[");
}

void charts_append_chosen(struct buffer *out, const struct report *report, const struct panel *panels)
{
    struct chart_grid grid = chart_grid_of(report->run, SERIES_BUCKETS);
    if (!(grid.seconds >= SERIES_FINEST_SECONDS))
        grid = (struct chart_grid){SERIES_FINEST_SECONDS, SERIES_FINEST_SECONDS, 1};
    append_opening(out, report, grid);
    for (const struct panel *panel = panels; panel->title; panel++) {
        struct chart_lines lines;
        chart_lines_make(&lines, report, panel, grid);
        buffer_add(out, panel > panels ? ",\n" : "\n");
        append_panel(out, panel, &lines, grid.points);
        chart_lines_free(&lines);
    }
    buffer_add(out, "]}");
}

static void append_remarks(struct buffer *out, const struct summary *summary)
{
    struct buffer text = {0};
    bool is_launch = outcome_append_launch(&text, summary);
    if (is_launch && summary->rounds.count > 1)
        buffer_add(&text, ". ");
    if (outcome_append_shown_round(&text, summary) || is_launch) {
        script_append_text(out, ",\"remarks\":[", buffer_text(&text));
        size_t gaps = (summary->missing_ranks.count > 0) + (summary->interrupted_nodes.count > 0);
        /* The summary's first warnings name the missing and the interrupted. */
        for (size_t i = 0; is_launch && i < gaps && i < summary->warnings.count; i++)
            script_append_text(out, ",", summary->warnings.items[i]);
        buffer_add(out, "]");
    }
    buffer_free(&text);
}

static bool has_shared_gpu(const struct summary *summary)
{
    ARRAY_EACH (gpu, summary->gpus)
        if (gpu->mean_utilization_percent.value - gpu->job_mean_utilization_percent.value >= 1)
            return true;
    return false;
}

bool charts_append(struct buffer *out, const struct report *report)
{
    struct chart_grid grid = chart_grid_of(report->run, SERIES_BUCKETS);
    if (grid.points < MIN_POINTS)
        return false;
    size_t start = out->size, panels = 0;
    struct buffer at_zero = {0};
    append_opening(out, report, grid);
    for (const struct panel *panel = panel_table; panel->title; panel++) {
        if (panel->needs_shared_gpu && !has_shared_gpu(report->summary))
            continue;
        struct chart_lines lines;
        chart_lines_make(&lines, report, panel, grid);
        if (lines.count && lines.peak == 0 && panel->is_hidden_at_zero) {
            script_append_text(&at_zero, at_zero.size ? "," : "", panel->title);
        } else if (lines.count) {
            buffer_add(out, panels++ ? ",\n" : "\n");
            append_panel(out, panel, &lines, grid.points);
        }
        chart_lines_free(&lines);
    }
    buffer_printf(out, "],\"at_zero\":[%s]", buffer_text(&at_zero));
    append_remarks(out, report->summary);
    heat_maps_append(out, report);
    buffer_add(out, "}");
    buffer_free(&at_zero);
    if (!panels)
        buffer_truncate(out, start);
    return panels > 0;
}
