/* The parts of a run's HTML report, in the order in which it has them. */
#pragma once

#include "report/format.h"
#include "report/view/details.h"
#include "report/view/reasons.h"
#include "report/view/tiles.h"
#include "report/view/view.h"

void html_append_tiles(struct buffer *out, const struct tiles *tiles);
/* `run` may be NULL. */
void html_append_current(struct buffer *out, const struct run *run, const struct summary *summary);
void html_append_findings(struct buffer *out, const struct summary_view *view, bool has_charts);
void html_append_slurm(struct buffer *out, const struct summary_view *view);
/* `flame` is the graph's document, and is empty if there is none. */
void html_append_profile(struct buffer *out, const struct report *report, const struct buffer *flame);
void html_append_table(struct buffer *out, const struct detail_table *table);
void html_append_details(struct buffer *out, const struct details *details);
void html_append_reasons(struct buffer *out, const struct reason_rows *rows);
