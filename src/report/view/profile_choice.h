/* Chooses the rows of a profile that are worth a reader's time. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

#define MAX_PROFILE_ROWS 10

/* The rows borrow their texts from the summary. The user's own code comes first, and then the heaviest. */
struct profile_choice {
    struct summary_hotspot hotspots[MAX_PROFILE_ROWS];
    struct summary_wait waits[MAX_PROFILE_ROWS];
    size_t hotspot_count, wait_count;
    bool lacks_samples; /* The job ran for much of its time, yet too few samples saw that. */
};

/* Chooses up to `most` rows of each kind, among those with at least `least_percent` of the time. */
struct profile_choice profile_choose(const struct summary *summary, size_t most, double least_percent);
/* Appends the reason and the fix of the first hindered layer whose lack shows in this job's profile, if any. */
void profile_append_costly_layer(struct buffer *out, const struct summary_profile *profile);
