/* What the findings about memory share. */
#pragma once

#include "analysis/rules/finding.h"

#define MEMORY_HEADROOM 1.25

struct memory_request {
    char text[160];
};

/* Says how to ask for at least this much, in the terms of wherever the job ran. The text is for this finding's advice.
 */
struct memory_request memory_request_for(struct finding *finding, const struct node_evidence *seen, double bytes);
/* Says whether an earlier rule has found the job to be slow for lack of memory. */
bool waits_for_memory(const struct node_evidence *seen);
/* This test for timeline_where ignores its context. */
bool slice_swaps(const struct slice *slice, const void *context);
