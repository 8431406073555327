/* Makes the summary of a run. It depends on the recordings and the factors alone. */
#pragma once

#include "analysis/factors.h"
#include "base/settings.h"
#include "model/run.h"

json_t *old_summarize(const struct run *run, const struct settings *settings);

struct digest_of_round {
    int round;
    struct digest *digest;
};

/* The same, a node at a time: give it each node's digest, and then the run, which needs only its records. */
struct summarizer {
    ARRAY(struct digest_of_round) rounds;
};

/* Takes over `digest`. */
void summarizer_add(struct summarizer *summarizer, const struct node *node, struct digest *digest);
/* Frees the summarizer. */
json_t *old_summarizer_finish(struct summarizer *summarizer, const struct run *run, const struct factors *factors);

/* The two above that give JSON are OLD. The caller deletes what these give. */
struct summary *summarize(const struct run *run, const struct settings *settings);
struct summary *summarizer_finish(struct summarizer *summarizer, const struct run *run, const struct factors *factors);
