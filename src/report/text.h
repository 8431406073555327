/* The summary on one screen. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

/* `prefix` goes before the first line. */
void text_report(struct buffer *out, const struct summary *summary, const char *prefix);
/* Appends only what went wrong, for a quiet run. */
void text_warnings(struct buffer *out, const struct summary *summary);
/* These two append parts of the report, for other texts in its style. */
void text_row(struct buffer *out, const char *label, const char *text);
void text_finding(struct buffer *out, const struct summary_finding *finding, const struct summary *summary);

/* BRIDGE: a caller that still holds JSON gets the old form. */
void old_text_report(struct buffer *out, const json_t *summary, const char *prefix);
void old_text_warnings(struct buffer *out, const json_t *summary);
void old_text_finding(struct buffer *out, const json_t *finding, const json_t *summary);
#define TEXT_BRIDGE(name, summary) _Generic(summary, json_t *: old_##name, const json_t *: old_##name, default: name)
#define text_report(out, summary, prefix) TEXT_BRIDGE(text_report, summary)(out, summary, prefix)
#define text_warnings(out, summary) TEXT_BRIDGE(text_warnings, summary)(out, summary)
#define text_finding(out, finding, summary) TEXT_BRIDGE(text_finding, summary)(out, finding, summary)
