/* Tells the waits that hold nothing up: a pool's wait for work, and a shell's or launcher's for its children. */
#pragma once

#include "analysis/profile/meaning.h"

struct idle_judge {
    const struct profile *profile;
    const struct meanings *meanings;
    struct thread_load *threads;
};

void idle_judge_make(struct idle_judge *judge, const struct profile *profile, const struct meanings *meanings);
/* `wait` is that of the total's activity. */
bool wait_is_idle(const struct idle_judge *judge, const struct profile_total *total, struct activity_wait wait);
void idle_judge_free(struct idle_judge *judge);
