/* Makes the summary of a run. It depends on the recordings and the factors alone. */
#pragma once

#include "analysis/factors.h"
#include "base/settings.h"
#include "model/run.h"

/* The caller deletes the summary. */
struct summary *summarize(const struct run *run, const struct settings *settings);

struct digest_of_round {
    int round;
    struct digest *digest;
};

/* It does the same a node at a time: give it each node's digest, and then the run, which needs only its records. */
struct summarizer {
    ARRAY(struct digest_of_round) rounds;
};

/* Takes over `digest`. */
void summarizer_add(struct summarizer *summarizer, const struct node *node, struct digest *digest);
/* Frees the summarizer. The caller deletes the summary. */
struct summary *summarizer_finish(struct summarizer *summarizer, const struct run *run, const struct factors *factors);
