/* What the rules about a GPU's memory and those about its load share. */
#pragma once

#include "analysis/rules/finding.h"

/* Says whether a busy GPU keeps its memory's bandwidth busy too. It ignores its context. */
bool slice_is_bandwidth_bound(const struct slice *slice, const void *context);
/* Says whether the job holds nearly all of a GPU's memory from early on and keeps its bandwidth busy, like a server. */
bool gpu_serves_from_reserved_memory(const struct node_evidence *seen);
