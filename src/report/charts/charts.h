/* A run's charts as one JSON document, which web/chart.js and the plot program both draw.
 *
 *   title, seconds, step   point i of every line stands for the time from i * step to (i + 1) * step
 *   spans[]                label, color (null for one that is not shaded), start, end, and for a region its lane:
 *                          from 1, which stripe along the top it fills in place of the whole height
 *   panels[]               title, unit, note, top, ticks[] [value, text], limit (or null), lines[]
 *     lines[]              label, color, points[]: null in a gap, a level, or [minimum, mean, maximum]
 *   remarks[], heat        only for several ranks, nodes or rounds: lines about them, and what heat_map.h describes
 *   at_zero[]              the titles of the panels that are left out because nothing happened in them
 */
#pragma once

#include "base/buffer.h"
#include "report/charts/panels.h"
#include "report/format.h"

/* It needs report->run. The document holds no '<', so it can stand inside HTML.
 * Returns false, and adds nothing, if there is too little to chart. */
bool charts_append(struct buffer *out, const struct report *report);
/* Appends only these panels, however little each has to show. They end with one that has no title. */
void charts_append_chosen(struct buffer *out, const struct report *report, const struct panel *panels);
