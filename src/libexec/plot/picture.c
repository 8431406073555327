#include "libexec/plot/picture.h"

#include "base/json.h"
#include "base/lists.h"
#include "base/memory.h"
#include "base/text.h"
#include "libexec/plot/draw.h"
#include "libexec/plot/heat_map.h"

#include <math.h>
#include <string.h>

#define GRID_COLOR "#8892a0"
#define MAX_TIME_TICKS 10
#define KEY_OPACITY 0.4

enum {
    REMARK_HEIGHT = 17,
    PLOT_LEFT = 92,
    PLOT_RIGHT = PICTURE_WIDTH - 28,
    HEADER_HEIGHT = 68,
    PANEL_HEIGHT = 160,
    PLOT_OFFSET = 24,
    PLOT_HEIGHT = 104,
    FOOTER_HEIGHT = 40,
    LANE_HEIGHT = 4,
    KEY_SPACE = 29, /* A key takes this much space beside its label. */
    SHORTEST_LABEL = 12,
};

/* A frame is one panel's plotting area. */
struct frame {
    cairo_t *cr;
    double seconds, step;
    double top_value, bottom;
};

enum point_part {
    POINT_MINIMUM,
    POINT_MEAN,
    POINT_MAXIMUM,
};

static double x_of(const struct frame *frame, double seconds)
{
    return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * fmin(fmax(seconds / frame->seconds, 0), 1);
}

static double y_of(const struct frame *frame, double value)
{
    return frame->bottom - PLOT_HEIGHT * fmin(fmax(value / frame->top_value, 0), 1);
}

static void trace_point(const struct frame *frame, const json_t *points, size_t index, enum point_part part)
{
    const json_t *point = json_array_get(points, index);
    double value = json_number_value(json_is_array(point) ? json_array_get(point, part) : point);
    cairo_line_to(frame->cr, x_of(frame, ((double)index + 0.5) * frame->step), y_of(frame, value));
}

/* Draws the points from `first` up to `end`, which lie between two gaps. */
static void draw_stretch(const struct frame *frame, const json_t *line, size_t first, size_t end)
{
    const json_t *points = json_object_get(line, "points");
    const char *color = json_text_at(line, "color", TEXT_COLOR);
    for (size_t i = first; i < end; i++)
        trace_point(frame, points, i, POINT_MAXIMUM);
    for (size_t i = end; i > first; i--)
        trace_point(frame, points, i - 1, POINT_MINIMUM);
    draw_set_color(frame->cr, color, 0.2);
    cairo_fill_preserve(frame->cr);
    /* The outline keeps a peak of one point from fading away. */
    draw_set_color(frame->cr, color, 0.45);
    cairo_set_line_width(frame->cr, 0.7);
    cairo_stroke(frame->cr);

    trace_point(frame, points, first, POINT_MEAN);
    for (size_t i = first; i < end; i++)
        trace_point(frame, points, i, POINT_MEAN);
    draw_set_color(frame->cr, color, 1);
    cairo_set_line_width(frame->cr, end - first > 1 ? 1.4 : 3);
    cairo_stroke(frame->cr);
}

static void draw_line(const struct frame *frame, const json_t *line)
{
    const json_t *points = json_object_get(line, "points");
    for (size_t first = 0, end = 0; first < json_array_size(points); first = ++end) {
        while (end < json_array_size(points) && !json_is_null(json_array_get(points, end)))
            end++;
        if (end > first)
            draw_stretch(frame, line, first, end);
    }
}

static double time_tick_step(double seconds)
{
    static const double steps[] = {0.1, 0.2, 0.5, 1,   2,    5,    10,   15,    30,    60,
                                   120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (seconds / steps[i] <= MAX_TIME_TICKS)
            return steps[i];
    return 86400 * ceil(seconds / 86400 / MAX_TIME_TICKS);
}

/* Appends the likes of "1h 30m". */
static void append_time(struct buffer *out, double seconds)
{
    static const struct {
        double seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (seconds >= units[i].seconds)
            buffer_printf(out, "%s%.0f%c", out->size ? " " : "", floor(seconds / units[i].seconds), units[i].letter);
        seconds = fmod(seconds, units[i].seconds);
    }
    if (seconds > 0 || !out->size)
        buffer_printf(out, "%s%gs", out->size ? " " : "", seconds);
}

static void draw_axes(const struct frame *frame, const json_t *panel)
{
    size_t index;
    json_t *tick;
    json_array_foreach (json_object_get(panel, "ticks"), index, tick) {
        double y = round(y_of(frame, json_number_at(tick, "0"))) + 0.5;
        draw_set_color(frame->cr, GRID_COLOR, index ? 0.22 : 0.7);
        draw_rule(frame->cr, PLOT_LEFT, y, PLOT_RIGHT, y);
        draw_set_font(frame->cr, 10.5, false, MUTED_COLOR);
        draw_text(frame->cr, PLOT_LEFT - 7, y + 3.5, ALIGN_RIGHT, json_text_at(tick, "1", ""));
    }
    double step = time_tick_step(frame->seconds);
    for (int i = 0; i * step <= frame->seconds; i++) {
        struct buffer label = {0};
        double x = round(x_of(frame, i * step)) + 0.5;
        append_time(&label, i * step);
        draw_set_color(frame->cr, GRID_COLOR, 0.7);
        draw_rule(frame->cr, x, frame->bottom, x, frame->bottom + 4);
        draw_set_font(frame->cr, 10.5, false, MUTED_COLOR);
        draw_text(frame->cr, x, frame->bottom + 16, ALIGN_CENTER, buffer_text(&label));
        buffer_free(&label);
    }
}

static void draw_spans(const struct frame *frame, const json_t *spans)
{
    size_t index;
    json_t *span;
    json_array_foreach (spans, index, span) {
        if (!json_text_at(span, "color", NULL))
            continue;
        double left = x_of(frame, json_number_at(span, "start")), right = x_of(frame, json_number_at(span, "end"));
        int lane = json_int_at(span, "lane", 0);
        draw_set_color(frame->cr, json_text_at(span, "color", ""), lane ? KEY_OPACITY : 0.17);
        cairo_rectangle(frame->cr, left, frame->bottom - PLOT_HEIGHT + (lane ? (lane - 1) * LANE_HEIGHT : 0),
                        fmax(right - left, 1), lane ? LANE_HEIGHT : PLOT_HEIGHT);
        cairo_fill(frame->cr);
    }
}

/* Draws a line's or a span's label and colour leftwards from `right`, and returns where the next may end. */
static double draw_key(cairo_t *cr, double right, double y, const json_t *item, bool is_span)
{
    draw_set_font(cr, 11, false, MUTED_COLOR);
    right -= draw_text(cr, right, y, ALIGN_RIGHT, json_text_at(item, "label", "")) + 17;
    draw_set_color(cr, json_text_at(item, "color", ""), is_span ? KEY_OPACITY : 1);
    cairo_rectangle(cr, right, y - (is_span ? 10 : 5), 12, is_span ? 12 : 3);
    cairo_fill(cr);
    return right - 12;
}

static void draw_panel(cairo_t *cr, const json_t *charts, const json_t *panel, double top)
{
    struct frame frame = {cr, json_number_at(charts, "seconds"), json_number_at(charts, "step"),
                          json_number_at(panel, "top"), top + PLOT_OFFSET + PLOT_HEIGHT};
    draw_set_font(cr, 13, true, TEXT_COLOR);
    double title_width = draw_text(cr, PICTURE_MARGIN, top + 14, ALIGN_LEFT, json_text_at(panel, "title", ""));
    draw_set_font(cr, 11, false, MUTED_COLOR);
    draw_text(cr, PICTURE_MARGIN + title_width + 10, top + 14, ALIGN_LEFT, json_text_at(panel, "note", ""));
    draw_spans(&frame, json_object_get(charts, "spans"));
    draw_axes(&frame, panel);

    double limit = json_number_at(panel, "limit"), right = PLOT_RIGHT;
    if (limit > 0) {
        draw_set_color(cr, "#e5484d", 0.9);
        cairo_set_dash(cr, (const double[]){5, 4}, 2, 0);
        draw_rule(cr, PLOT_LEFT, y_of(&frame, limit), PLOT_RIGHT, y_of(&frame, limit));
        cairo_set_dash(cr, NULL, 0, 0);
    }
    /* The lines are drawn backwards, so that the first lies on top. */
    const json_t *lines = json_object_get(panel, "lines");
    for (size_t i = json_array_size(lines); i > 0; i--) {
        draw_line(&frame, json_array_get(lines, i - 1));
        right = draw_key(cr, right, top + 14, json_array_get(lines, i - 1), false);
    }
}

/* Takes a character off the end of the longest label. Returns false if none is long enough. */
static bool shorten_longest(json_t *keys)
{
    size_t index, length = 0;
    json_t *key, *longest = NULL;
    json_array_foreach (keys, index, key) {
        if (strlen(json_text_at(key, "label", "")) > length) {
            length = strlen(json_text_at(key, "label", ""));
            longest = key;
        }
    }
    if (length < SHORTEST_LABEL)
        return false;
    const char *label = json_text_at(longest, "label", "");
    json_put(longest, "label", json_textf("%.*s…", TEXT_AT_MOST(length - strlen("…") - 1, label)));
    return true;
}

static double width_of_keys(cairo_t *cr, const json_t *keys)
{
    double width = 0;
    for (size_t i = 0; i < json_array_size(keys); i++)
        width += draw_text_width(cr, json_text_at(json_array_get(keys, i), "label", "")) + KEY_SPACE;
    return width;
}

static void draw_header(cairo_t *cr, const json_t *charts)
{
    draw_set_font(cr, 18, true, TEXT_COLOR);
    draw_text(cr, PICTURE_MARGIN, 32, ALIGN_LEFT, json_text_at(charts, "title", ""));
    size_t index;
    json_t *keys = json_array(), *span;
    struct name_list labels = {0};
    json_array_foreach (json_object_get(charts, "spans"), index, span) {
        if (json_text_at(span, "color", NULL))
            name_list_add_once(&labels, json_text_at(span, "label", ""));
        if (labels.count > json_array_size(keys))
            json_array_append_new(keys, json_copy(span));
    }
    name_list_free(&labels);
    draw_set_font(cr, 11, false, MUTED_COLOR);
    while (width_of_keys(cr, keys) > PLOT_RIGHT - PICTURE_MARGIN)
        if (!shorten_longest(keys))
            break;
    double right = PLOT_RIGHT;
    for (size_t i = json_array_size(keys); i > 0; i--)
        right = draw_key(cr, right, 52, json_array_get(keys, i - 1), true);
    json_decref(keys);
}

static void draw_footer(cairo_t *cr, const json_t *charts)
{
    struct buffer text = {0};
    size_t index;
    json_t *title;
    json_array_foreach (json_object_get(charts, "at_zero"), index, title)
        buffer_printf(&text, "%s%s", index ? ", " : "At zero throughout: ", json_text_at(title, "", ""));
    draw_set_font(cr, 11, false, MUTED_COLOR);
    draw_text(cr, PICTURE_MARGIN, picture_height(charts) - 31, ALIGN_LEFT,
              "Lines are means, bands reach the lowest and highest readings, and dashes are limits.");
    draw_text(cr, PICTURE_MARGIN, picture_height(charts) - 14, ALIGN_LEFT, buffer_text(&text));
    buffer_free(&text);
}

static int remarks_height(const json_t *charts)
{
    return REMARK_HEIGHT * (int)json_array_size(json_object_get(charts, "remarks"));
}

static int cluster_height(const json_t *charts)
{
    int rows = heat_map_rows_height(charts);
    return remarks_height(charts) + (rows ? rows + PANEL_HEIGHT - PLOT_HEIGHT : 0);
}

static void draw_cluster(cairo_t *cr, const json_t *charts)
{
    size_t index;
    json_t *remark;
    json_array_foreach (json_object_get(charts, "remarks"), index, remark) {
        draw_set_font(cr, 11, false, index ? "#9c5700" : TEXT_COLOR);
        draw_text(cr, PICTURE_MARGIN, HEADER_HEIGHT + 1 + REMARK_HEIGHT * (double)index, ALIGN_LEFT,
                  json_text_at(remark, "", ""));
    }
    double top = HEADER_HEIGHT + remarks_height(charts) + PLOT_OFFSET;
    if (!heat_map_rows_height(charts))
        return;
    heat_map_draw(cr, charts, PLOT_LEFT, PLOT_RIGHT, top);
    draw_axes(&(struct frame){cr, json_number_at(charts, "seconds"), .bottom = top + heat_map_rows_height(charts)},
              NULL);
}

int picture_height(const json_t *charts)
{
    return HEADER_HEIGHT + cluster_height(charts) +
           PANEL_HEIGHT * (int)json_array_size(json_object_get(charts, "panels")) + FOOTER_HEIGHT;
}

void picture_draw(cairo_t *cr, const json_t *charts)
{
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cr, options);
    cairo_font_options_destroy(options);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
    draw_set_color(cr, "#ffffff", 1);
    cairo_paint(cr);

    draw_header(cr, charts);
    draw_cluster(cr, charts);
    size_t index;
    json_t *panel;
    json_array_foreach (json_object_get(charts, "panels"), index, panel)
        draw_panel(cr, charts, panel, HEADER_HEIGHT + cluster_height(charts) + PANEL_HEIGHT * (double)index);
    draw_footer(cr, charts);
}
