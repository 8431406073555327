/* The parts of a run's HTML report, in the order in which it has them. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

#include <stdbool.h>

void html_append_tiles(struct buffer *out, const json_t *summary);
void html_append_findings(struct buffer *out, const json_t *summary, bool has_charts);
/* GPUs, nodes, processes, energy, all figures and metadata. */
void html_append_details(struct buffer *out, const json_t *summary);
/* What could not be measured, and why. */
void html_append_quality(struct buffer *out, const json_t *summary);
