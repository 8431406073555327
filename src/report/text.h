/* The summary on one screen. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"
#include "report/view/current.h"

/* `prefix` goes before the first line. */
void text_report(struct buffer *out, const struct summary *summary, const char *prefix);
/* Appends only what went wrong, for a quiet run. */
void text_warnings(struct buffer *out, const struct summary *summary);
/* These append parts of the report, for other texts in its style. */
void text_row(struct buffer *out, const char *label, const char *text);
void text_finding(struct buffer *out, const struct summary_finding *finding, const struct summary *summary);
void text_current(struct buffer *out, const struct current_view *view);
