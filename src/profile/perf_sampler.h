/* Gets the registers and the stack of a running thread from the kernel's perf events, without stopping it.
 * An event is armed at a tick and fires once, so the thread pays nothing between ticks. */
#pragma once

#include "base/error.h"
#include "profile/layers.h"
#include "profile/native.h"

/* It serves all of the node's threads, and bounds the locked memory of their rings. */
struct perf_sampler;
struct perf_thread;

enum perf_outcome {
    PERF_SAMPLED,
    PERF_PENDING,   /* The thread has had no CPU since. Its sample will show where it was when it was armed. */
    PERF_IN_KERNEL, /* The thread was running in the kernel, where it cannot be sampled. */
    PERF_MISSED,
};

/* Returns false, with the reason and any fix in `err`, if this process may not sample its user's threads. */
bool perf_sampler_is_allowed(struct error *err);
struct perf_sampler *perf_sampler_new(struct layers *layers);
/* `*thread` starts as NULL. Returns false if no sample will come. `sleeps_per_second` is how often it sleeps.
 * A late sample comes some milliseconds on, and is not awaited. */
bool perf_sampler_arm(struct perf_sampler *sampler, struct perf_thread **thread, pid_t tid, double sleeps_per_second,
                      bool is_late);
/* Returns whether a thread that sleeps so often may have an event now, and whether that may sample the kernel. */
bool perf_sampler_permits(const struct perf_sampler *sampler, double sleeps_per_second, bool *samples_kernel);
/* Returns whether a thread has lately found no free ring. */
bool perf_sampler_lacks_rings(const struct perf_sampler *sampler);
/* Returns whether every ring is armed, and some of them since the last perf_sampler_await. */
bool perf_sampler_is_full(const struct perf_sampler *sampler);
/* Call this for a thread that has run. If it sleeps very often, the events that would slow it down are closed. */
void perf_sampler_spare(struct perf_sampler *sampler, struct perf_thread *thread, double sleeps_per_second);
/* Call this once all of a tick's threads are armed. It waits briefly for those that are on a CPU. */
void perf_sampler_await(struct perf_sampler *sampler);
/* `state` is valid until the next call. With `is_last_try`, the event is disarmed and PERF_PENDING never comes. */
enum perf_outcome perf_sampler_collect(struct perf_sampler *sampler, struct perf_thread *thread, bool is_last_try,
                                       struct thread_state *state);
/* Closes the thread's event, if it has one, and sets `*thread` to NULL. */
void perf_sampler_forget(struct perf_sampler *sampler, struct perf_thread **thread);
