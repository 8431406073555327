/* The parts of a run's HTML report, in the order in which it has them. */
#pragma once

#include "model/run.h"
#include "report/view/details.h"
#include "report/view/reasons.h"
#include "report/view/tiles.h"
#include "report/view/view.h"

void html_append_tiles(struct buffer *out, const struct tiles *tiles);
/* `run` may be NULL. */
void html_append_current(struct buffer *out, const struct run *run, const struct summary *summary);
void html_append_findings(struct buffer *out, const struct summary_view *view, bool has_charts);
void html_append_slurm(struct buffer *out, const struct summary_view *view);
void html_append_details(struct buffer *out, const struct details *details);
void html_append_reasons(struct buffer *out, const struct reason_rows *rows);
