/* Colours and text for cairo. */
#pragma once

#include <cairo.h>
#include <stdbool.h>

#define TEXT_COLOR "#1a2029"
#define MUTED_COLOR "#5c6675"
#define PICTURE_MARGIN 20

enum alignment {
    ALIGN_LEFT,
    ALIGN_CENTER,
    ALIGN_RIGHT,
};

/* `color` is "#rrggbb". */
void draw_set_color(cairo_t *cr, const char *color, double opacity);
void draw_set_font(cairo_t *cr, double size, bool is_bold, const char *color);
/* `text` must be valid UTF-8. */
double draw_text_width(cairo_t *cr, const char *text);
/* `y` is the baseline. Returns the text's width. */
double draw_text(cairo_t *cr, double x, double y, enum alignment alignment, const char *text);
void draw_rule(cairo_t *cr, double x, double y, double to_x, double to_y);
