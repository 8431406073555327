/* One thread's sample, while it is being put together, and the state of the sampler that takes it. */
#pragma once

#include "profile/perf_event.h"
#include "profile/slice_builder.h"

/* One thread at a time is watched for its page faults. growth.c keeps this. */
struct fault_watch {
    struct perf_event event;
    pid_t tid;
    pid_t polled_tid; /* This one may have no event, and is looked at after each tick instead. */
    bool is_armed;
    unsigned ticks;
    double last_look, last_growth;
};

struct sampler {
    struct targets targets;
    struct slice_builder builder;
    bool wants_stacks;
    struct fault_watch faults;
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
