/* A digest is all that the summary needs of the profiles of one or more nodes. Its size is bounded. */
#pragma once

#include "analysis/profile/rows.h"
#include "model/run.h"
#include "model/summary.h"

/* It is empty when zeroed. */
struct profile_digest {
    struct summary_layer layers[LAYER_UNKNOWN];
    double ticks, wall_seconds;
    double samples, running_samples;
    double running_squares; /* This sums the square of the running time that each sample stands for. */
    struct row_times times;
    double queued_seconds, lost_seconds;
    struct profile_rows functions, hotspots, waits;
};

enum profile_order {
    PROFILES_SIDE_BY_SIDE, /* They are of nodes. */
    PROFILES_IN_TURN,      /* They are of rounds. */
};

void profile_digest_of_node(struct profile_digest *digest, const struct node *node);
void profile_digest_join(struct profile_digest *digest, const struct profile_digest *more, enum profile_order order);
void profile_digest_free(struct profile_digest *digest);
