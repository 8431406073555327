/* Counts each thread's samples, and gathers them into a slice. */
#pragma once

#include "profile/targets.h"

struct slice_builder {
    struct sampler_dictionary dictionary;
    struct profile_slice slice;
    bool has_seen_counters; /* Some kernels have no schedstat. */
};

/* Returns the thread's number under its present names. */
profile_id slice_builder_thread_id(struct slice_builder *builder, const struct target_process *process,
                                   const struct target_thread *thread);
/* If the thread's names have changed, its counts so far stay with the earlier ones. */
void slice_builder_follow_names(struct slice_builder *builder, const struct target_process *process,
                                struct target_thread *thread);
/* Counts samples of the thread's present activity. */
void slice_builder_count(struct target_thread *thread, uint32_t samples, double seconds);
/* Counts any other activity. */
void slice_builder_add(struct target_thread *thread, struct slice_count more);
/* Moves the thread's counts into the slice. Call it when the thread is gone, and for all when the slice ends. */
void slice_builder_take_thread(struct slice_builder *builder, struct target_thread *thread, bool has_ended);
