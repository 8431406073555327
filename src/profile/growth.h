/* Samples the stacks at which growing processes touch new pages. A leak mostly takes too little time to meet a tick. */
#pragma once

#include "profile/sample.h"

/* Call this after each tick. It looks for growth after some of them. */
void growth_look(struct sampler *sampler, double now);
/* Returns the descriptor that becomes readable at the awaited page fault, or -1. */
int growth_descriptor(const struct sampler *sampler);
/* Call this as soon as that descriptor has any event. */
void growth_collect(struct sampler *sampler);
