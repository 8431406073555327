/* The charts' panels, one below the other. */
#pragma once

#include <cairo.h>
#include <jansson.h>

#define PICTURE_WIDTH 1000

int picture_height(const json_t *charts);
void picture_draw(cairo_t *cr, const json_t *charts);
