/* One thread's sample, while it is being put together, and the state of the sampler that takes it. */
#pragma once

#include "profile/slice_builder.h"

struct sampler {
    struct targets targets;
    struct slice_builder builder;
    bool wants_stacks;
    ARRAY(uint8_t) empty_stacks; /* It counts, by Python frame, the native stacks in a row that had no extension. */
};

struct sample {
    struct sampler *sampler;
    struct target_process *process;
    struct target_thread *thread;
    double now;
    struct profile_activity activity;
    bool is_in_python;
};

void sample_add_python_stack(struct sample *sample, bool may_wait_for_gil);
/* In a thread that runs Python, the frames go under its Python stack. */
void sample_add_native_stack(struct sample *sample, const struct thread_state *state);
/* Makes it the thread's present activity, and counts it. */
void sample_count(struct sample *sample, uint32_t samples, double seconds);
