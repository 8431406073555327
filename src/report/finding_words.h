/* When a finding held and what a fix would win, in words. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>

/* "4.2 s to 1m 10s". Returns false, and adds nothing, if the finding has no span. */
bool finding_append_span(struct buffer *out, const json_t *finding);
/* "12 s, 3.4 Wh and 0.02 EUR". Returns false, and adds nothing, if no gain is known, or its only bound is the whole
 * run. */
bool finding_append_gain(struct buffer *out, const json_t *summary, const json_t *finding);
/* The same, with only the time, and the cost if it has a currency. */
bool finding_append_brief_gain(struct buffer *out, const json_t *summary, const json_t *finding);
