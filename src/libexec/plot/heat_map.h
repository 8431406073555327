/* The first of a document's heat maps, as report/charts/heat_map.h describes them. */
#pragma once

#include <cairo.h>
#include <jansson.h>

/* Returns the height of the heat map's rows alone, or 0 if the document has no heat map. */
int heat_map_rows_height(const json_t *charts);
/* Draws the title and scale, above `top`, and the rows, with the run's time from `left` to `right`. */
void heat_map_draw(cairo_t *cr, const json_t *charts, double left, double right, double top);
