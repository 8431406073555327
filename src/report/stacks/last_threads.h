/* Finds the threads that lived at each rank's last samples. */
#pragma once

#include "model/profile.h"

struct thread_ids {
    profile_id *items;
    size_t count, capacity;
};

/* A running thread is often sampled without its stack, and so is one that is being killed. Returns an activity of a
 * moment before that can stand in for that sample, or else the last. */
profile_id last_telling_activity(const struct profile *profile, profile_id thread, bool is_running);

/* `earlier` gets the number of threads that ended before. The caller frees the items. */
struct thread_ids last_threads_of(const struct profile *profile, bool is_running, int *earlier);
