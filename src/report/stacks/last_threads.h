/* Finds the threads that lived at each rank's last samples. */
#pragma once

#include "model/profile.h"

struct thread_ids {
    profile_id *items;
    size_t count, capacity;
};

/* `earlier` gets the number of threads that ended before. The caller frees the items. */
struct thread_ids last_threads_of(const struct profile *profile, int *earlier);
