/* The flame graph on a page. web/flame_graph.js draws it. */
#pragma once

#include "base/buffer.h"
#include "report/embedded.h"
#include "report/format.h"

/* Appends the differential flame graph of the baseline and the candidate, as a section with its own heading and style.
 * Returns false, and adds nothing, if either lacks a run or a profile. Otherwise the page must begin and end with
 * `&web_flame_script`, so call this first, on a buffer of its own. */
bool html_append_flame_difference(struct buffer *out, const struct report reports[2]);
/* Appends the place of a graph. `id` tells the script which kind `document` is. */
void html_append_flame(struct buffer *out, const char *id, const struct buffer *document);
