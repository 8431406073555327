/* Node-by-time heat maps, as a member of the charts' document.
 *
 *   heat        step, colors[] (from 0 to a map's top), hosts[], notes[] (for each host, such as "missing"), maps[]
 *     maps[]    title, unit, top, top_text, left_out (a count of typical nodes), rows[] with outliers first
 *       rows[]  [index of its host, text]: for each step a character of HEAT_LEVELS, from 0 to the top, or a space
 */
#pragma once

#include "base/buffer.h"
#include "report/format.h"

#define HEAT_LEVELS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmno"

struct heat_kind {
    const char *title;
    enum unit unit;
    enum metric_id metric;
};

/* It ends with one that has no title. */
extern const struct heat_kind heat_kinds[];

/* Appends a comma and the member, without any '<'. For a run of one node it appends nothing. */
void heat_maps_append(struct buffer *out, const struct report *report);
