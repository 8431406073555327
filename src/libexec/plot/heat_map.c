#include "libexec/plot/heat_map.h"

#include "base/json.h"
#include "libexec/plot/draw.h"
#include "report/charts/heat_map.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAMED_ROWS = 12,
    NAMED_ROW_HEIGHT = 16,
    UNNAMED_ROW_HEIGHT = 6,
    MAX_UNNAMED_HEIGHT = 120,
    RAMP_WIDTH = 102,
    LEVELS = sizeof(HEAT_LEVELS) - 1,
};

static size_t named_among(size_t rows)
{
    return rows <= NAMED_ROWS + 4 ? rows : NAMED_ROWS;
}

static int unnamed_height(size_t rows)
{
    return (int)fmin((double)(rows - named_among(rows)) * UNNAMED_ROW_HEIGHT, MAX_UNNAMED_HEIGHT);
}

int heat_map_rows_height(const json_t *charts)
{
    size_t rows = json_array_size(json_at(charts, "heat/maps/0/rows"));
    return (int)named_among(rows) * NAMED_ROW_HEIGHT + unnamed_height(rows);
}

static void set_level_color(cairo_t *cr, const json_t *colors, int level)
{
    double place = (double)level / (LEVELS - 1) * fmax((double)json_array_size(colors) - 1, 0), parts[3];
    long low = strtol(json_text_at(json_array_get(colors, (size_t)floor(place)), "", "#") + 1, NULL, 16);
    long high = strtol(json_text_at(json_array_get(colors, (size_t)ceil(place)), "", "#") + 1, NULL, 16);
    for (int i = 0; i < 3; i++) {
        double from = (double)(low >> (16 - 8 * i) & 255), to = (double)(high >> (16 - 8 * i) & 255);
        parts[i] = (from + (to - from) * (place - floor(place))) / 255;
    }
    cairo_set_source_rgb(cr, parts[0], parts[1], parts[2]);
}

struct area {
    double left, right, top, height;
};

static void draw_row(cairo_t *cr, const json_t *charts, const json_t *row, struct area area)
{
    const char *cells = json_text_at(row, "1", "");
    double width = (area.right - area.left) * json_number_at(charts, "heat/step") / json_number_at(charts, "seconds");
    draw_set_color(cr, "#e4e7ec", 1);
    cairo_rectangle(cr, area.left, area.top, area.right - area.left, area.height);
    cairo_fill(cr);
    for (size_t first = 0, end; cells[first]; first = end) {
        for (end = first + 1; cells[end] == cells[first];)
            end++;
        const char *level = strchr(HEAT_LEVELS, cells[first]);
        double from = round(area.left + (double)first * width),
               to = fmin(round(area.left + (double)end * width), area.right);
        if (!level)
            continue;
        set_level_color(cr, json_at(charts, "heat/colors"), (int)(LEVELS - strlen(level)));
        cairo_rectangle(cr, from, area.top, to - from, area.height);
        cairo_fill(cr);
    }
}

/* The name stands on the row itself, since a host's name is wider than the charts' margin. */
static void draw_name(cairo_t *cr, const char *name, double left, double top)
{
    cairo_text_extents_t extents;
    draw_set_font(cr, 10.5, false, TEXT_COLOR);
    cairo_text_extents(cr, name, &extents);
    double from = fmax(left - 7 - extents.x_advance, 6);
    draw_set_color(cr, "#ffffff", 0.85);
    cairo_rectangle(cr, from, top, extents.x_advance + 5, NAMED_ROW_HEIGHT - 1);
    cairo_fill(cr);
    draw_set_font(cr, 10.5, false, TEXT_COLOR);
    draw_text(cr, from, top + 11.5, ALIGN_LEFT, name);
}

static void draw_caption(cairo_t *cr, const json_t *charts, double right, double y)
{
    char title[80];
    snprintf(title, sizeof(title), "%s by node", json_text_at(charts, "heat/maps/0/title", ""));
    draw_set_font(cr, 13, true, TEXT_COLOR);
    double width = draw_text(cr, PICTURE_MARGIN, y, ALIGN_LEFT, title);
    draw_set_font(cr, 11, false, MUTED_COLOR);
    draw_text(cr, PICTURE_MARGIN + width + 10, y, ALIGN_LEFT, "most unusual first; grey has no readings");
    right -= draw_text(cr, right, y, ALIGN_RIGHT, json_text_at(charts, "heat/maps/0/top_text", "")) + 6 + RAMP_WIDTH;
    draw_text(cr, right - 6, y, ALIGN_RIGHT, "0");
    for (int level = 0; level < LEVELS; level++) {
        set_level_color(cr, json_at(charts, "heat/colors"), level);
        cairo_rectangle(cr, round(right) + level * (double)RAMP_WIDTH / LEVELS, y - 9, (double)RAMP_WIDTH / LEVELS, 10);
        cairo_fill(cr);
    }
}

void heat_map_draw(cairo_t *cr, const json_t *charts, double left, double right, double top)
{
    const json_t *rows = json_at(charts, "heat/maps/0/rows");
    size_t count = json_array_size(rows), named = named_among(count);
    char name[160];
    draw_caption(cr, charts, right, top - 10);
    for (size_t i = 0; i < named; i++, top += NAMED_ROW_HEIGHT) {
        size_t host = (size_t)json_int_at(json_array_get(rows, i), "0", 0);
        const char *note = json_text_at(json_array_get(json_at(charts, "heat/notes"), host), "", "");
        draw_row(cr, charts, json_array_get(rows, i), (struct area){left, right, top, NAMED_ROW_HEIGHT - 1});
        snprintf(name, sizeof(name), *note ? "%s (%s)" : "%s%s",
                 json_text_at(json_array_get(json_at(charts, "heat/hosts"), host), "", ""), note);
        draw_name(cr, name, left, top);
    }
    /* Each line of pixels shows the most unusual of the nodes that fall on it. */
    int height = unnamed_height(count);
    for (int y = 0; y < height; y++)
        draw_row(cr, charts, json_array_get(rows, named + (size_t)y * (count - named) / (size_t)height),
                 (struct area){left, right, top + y, 1});
    snprintf(name, sizeof(name), "%zu more", count - named + (size_t)json_int_at(charts, "heat/maps/0/left_out", 0));
    if (height)
        draw_name(cr, name, left, top);
}
