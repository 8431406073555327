/* Takes a sample of every thread of a node's job at each tick, from the three layers. */
#pragma once

#include "profile/sample.h"

/* `native` may be NULL. Without `wants_stacks`, only the waits are found. */
void sampler_open(struct sampler *sampler, bool wants_stacks, const struct native_layer *native, double now);
/* Each of the tick's samples stands for `seconds`. */
void sampler_tick(struct sampler *sampler, double now, double seconds);
/* The slice is valid until sampler_begin_slice. */
const struct profile_slice *sampler_end_slice(struct sampler *sampler);
/* With `empties_dictionary`, a new generation begins. */
void sampler_begin_slice(struct sampler *sampler, bool empties_dictionary);
