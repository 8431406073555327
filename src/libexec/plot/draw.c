#include "libexec/plot/draw.h"

#include "base/memory.h"
#include "base/text.h"

void draw_set_color(cairo_t *cr, const char *color, double opacity)
{
    unsigned long rgb = strtoul(color + (*color == '#'), NULL, 16);
    cairo_set_source_rgba(cr, (double)(rgb >> 16 & 255) / 255, (double)(rgb >> 8 & 255) / 255,
                          (double)(rgb & 255) / 255, opacity);
}

void draw_set_font(cairo_t *cr, double size, bool is_bold, const char *color)
{
    cairo_select_font_face(cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                           is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cr, size);
    draw_set_color(cr, color, 1);
}

double draw_text_width(cairo_t *cr, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cr, text, &extents);
    return extents.x_advance;
}

double draw_text(cairo_t *cr, double x, double y, enum alignment alignment, const char *text)
{
    char *printable = xstrdup(text);
    text_make_printable(printable);
    double width = draw_text_width(cr, printable);
    cairo_move_to(cr, x - width * alignment / 2, y);
    cairo_show_text(cr, printable);
    cairo_new_path(cr);
    free(printable);
    return width;
}

void draw_rule(cairo_t *cr, double x, double y, double to_x, double to_y)
{
    cairo_set_line_width(cr, 1);
    cairo_move_to(cr, x, y);
    cairo_line_to(cr, to_x, to_y);
    cairo_stroke(cr);
}
