/* Phases, findings and the verdict. */
#pragma once

#include "analysis/findings/finding.h"

#define SHORTEST_JUDGED_SECONDS 5.0

struct diagnosis {
    struct findings findings;
    json_t *phases;           /* Of the first node. */
    const char *why_unjudged; /* NULL once a node could be judged. */
    /* Means over the steady work of the first node that was judged. */
    double steady_gpu_percent, steady_cpu_percent, steady_busiest_thread;
};

void diagnosis_start(struct diagnosis *diagnosis);
void diagnosis_add_node(struct diagnosis *diagnosis, const struct node *node, const struct job_figures *job);
/* Writes "phases", "findings", "resource_utilization" and "verdict" into a summary that has its figures, and frees it.
 */
void diagnosis_finish(struct diagnosis *diagnosis, const struct run *run, json_t *summary);

/* The resource that limits the job: CPU, GPU, Memory, Network, Storage or None. */
const char *diagnosis_bottleneck(const struct diagnosis *diagnosis);
json_t *diagnosis_verdict(const struct diagnosis *diagnosis);
void utilization_put(struct section root, const struct run *run, const char *bottleneck);
