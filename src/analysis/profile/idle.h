/* Tells the waits that hold nothing up: a pool's wait for work, and a shell's or launcher's for its children. */
#pragma once

#include "analysis/profile/meaning.h"

struct idleness {
    const struct profile *profile;
    const struct meanings *meanings;
    struct thread_load *threads;
};

void idleness_make(struct idleness *idleness, const struct profile *profile, const struct meanings *meanings);
/* `wait` is that of the total's activity. */
bool wait_is_idle(const struct idleness *idleness, const struct profile_total *total, struct activity_wait wait);
/* Returns whether Go's scheduler has nothing for the thread to run. That can be any thread, also the main one. */
bool wait_is_for_goroutine(const struct idleness *idleness, const struct profile_total *total);
void idleness_free(struct idleness *idleness);
