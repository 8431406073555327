/* What a reader must know about a table of many runs. */
#pragma once

#include "report/totals/view.h"

/* These append a sentence, or nothing where there is nothing to say. A space parts it from earlier text. */
void totals_note_equal_tags(struct buffer *out, const struct totals_view *view);
void totals_note_order(struct buffer *out, const struct totals_view *view);
/* Says how the figures were joined, what the marks mean, and why a total is not whole. Call it after the last line. */
void totals_note_figures(struct buffer *out, const struct totals_view *view);
/* Gives all three as one paragraph, which the caller frees. */
char *totals_notes(const struct totals_view *view);
