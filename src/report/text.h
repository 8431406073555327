/* The summary on one screen. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* `prefix` goes before the first line. */
void text_report(struct buffer *out, const json_t *summary, const char *prefix);
/* Only what went wrong, for a quiet run. */
void text_warnings(struct buffer *out, const json_t *summary);
/* Parts of the report, for other texts in its style. */
void text_row(struct buffer *out, const char *label, const char *text);
void text_finding(struct buffer *out, const json_t *finding, const json_t *summary);
