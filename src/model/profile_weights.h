/* Chooses what stays when a profile is pruned. */
#pragma once

#include "model/profile.h"

/* Each array is indexed by an item's number. An item stays if it weighs more than `lightest`. */
struct profile_weights {
    double *stacks;  /* These include the stacks' callees. */
    double *texts;   /* These are the time of a wait's target, or of a program's threads. */
    double *threads; /* These include the time that others waited for them. */
    double *holders; /* These are that time alone. */
    double lightest;
};

/* At most `most_items` stay for their time, and `most_living` threads, the latest, because they have not ended. */
struct profile_weights profile_weigh(const struct profile *profile, size_t most_items, size_t most_living);
void profile_weights_free(struct profile_weights *weights);
