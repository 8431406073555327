/* Gives a finding about an idle phase its code and its advice. */
#pragma once

#include "analysis/gpu/pauses.h"
#include "analysis/rules/finding.h"

/* This is what the counters say that the job did. */
enum activity {
    WRITING,
    LOADING,
    COMPUTING,
    SLEEPING,
    UNKNOWN_ACTIVITY,
};

/* An edge is the start-up or the tail. Where it needs no change, the finding becomes a note. */
void advise_on_idle_edge(struct finding *finding, const struct node_evidence *seen, enum phase_kind kind,
                         const struct stretch *stretch, enum activity activity);
void advise_on_stalls(struct finding *finding, const struct node_evidence *seen, const struct stretch *stretch,
                      const struct gpu_pauses *pauses, enum activity activity);
