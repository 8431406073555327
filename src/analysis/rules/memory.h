/* What the findings about memory share. */
#pragma once

#include "analysis/rules/finding.h"

#define MEMORY_HEADROOM 1.25

struct memory_request {
    char text[160];
};

/* How to ask for at least this much, in the terms of wherever the job ran. */
struct memory_request memory_request_for(const struct node_evidence *seen, double bytes);

/* Finds swapping, and a page cache that thrashes. */
void find_paging(struct node_evidence *seen);
/* It holds however few samples there are, since the kernel pauses the recorder too. */
void find_memory_throttling(struct node_evidence *seen);
/* Whether one of these has been found. */
bool waits_for_memory(const struct node_evidence *seen);
