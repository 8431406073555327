/* Phases, findings and the verdict. */
#pragma once

#include "analysis/rules/finding.h"

#define SHORTEST_JUDGED_SECONDS 5.0

/* Why a GPU may set the pace, although it does not read as busy. */
enum gpu_doubt {
    GPU_IS_CLEAR,
    GPU_IS_UNREAD,
    GPU_CODES_VIDEO,
};

struct diagnosis {
    struct findings findings;
    json_t *phases; /* Of the first node that works. */
    bool has_phases_of_work;
    const char *why_unjudged; /* NULL once a node could be judged. */
    /* Means over the steady work, and over the nodes that were judged and have them. */
    double steady_gpu_percent, steady_cpu_percent, steady_busiest_thread;
    enum gpu_doubt gpu_doubt;
    size_t judged_nodes, gpu_nodes, cpu_nodes, working_gpus;
};

void diagnosis_start(struct diagnosis *diagnosis);
/* Into one that was just started. */
void diagnosis_of_node(struct diagnosis *diagnosis, const struct node *node, const struct summary_job *job);
void diagnosis_join(struct diagnosis *diagnosis, struct diagnosis *more);
/* Writes "phases", "findings", "primary_bottleneck" and "verdict" into a summary that has its figures.
 * `watts` is the power of all that is metered, or NULL. */
void diagnosis_finish(struct diagnosis *diagnosis, const struct series *watts, json_t *summary);
void diagnosis_free(struct diagnosis *diagnosis);

/* The resource that limits the job: CPU, GPU, Memory, Network, Storage or None. */
const char *diagnosis_bottleneck(const struct diagnosis *diagnosis);
json_t *diagnosis_verdict(const struct diagnosis *diagnosis);
/* All of "resource_utilization" but the bottleneck. `cores` is the job's busy CPUs on all nodes, or NULL. */
void utilization_put(struct section root, const struct series *cores, double interval);
