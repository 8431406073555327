/* How hard each rank, GPU and node worked: what is kept of them to compare them with each other. */
#pragma once

#include "analysis/diagnosis.h"
#include "model/ranks.h"

/* How long something was watched. Rates are over that time. */
struct extent {
    double seconds;
    bool is_whole; /* It ran to a good end, so the rest of the run was no work of its own. */
};

enum gpu_measure {
    GPU_BY_USE,
    GPU_BY_SM_ACTIVITY,
    GPU_BY_POWER,
    GPU_MEASURE_COUNT,
};

/* Means, which are NAN where unknown or suspect. */
struct gpu_load {
    struct extent extent;
    double of[GPU_MEASURE_COUNT];
    double limit_watts;
};

struct rank_load {
    int number;
    size_t node; /* Its place in `nodes`. */
    struct extent extent;
    double demand_cores; /* Its threads that ran, or waited for a core or for storage. */
    double peak_cores;
    struct gpu_load gpu; /* The mean of those that it works on. */
    json_t *regions;     /* As in its entry of the summary. */
};

#define STALLED_BY_GPU "a throttled GPU"

struct node_load {
    json_t *host;
    struct extent extent;
    bool is_judged;
    double cores, bytes_a_second;
    size_t ranks, gpus, idle_gpus;
    /* The largest share of its time that one hindrance took, and that in words. */
    double stalled_share;
    const char *stalled_by;
};

struct loads {
    ARRAY(struct rank_load) ranks;
    ARRAY(struct node_load) nodes;
    ARRAY(struct gpu_load) gpus;
};

/* First a node's ranks, and then the node. */
void loads_add_rank(struct loads *loads, const struct node *node, const struct rank *rank,
                    const struct summary_job *job, json_t *regions);
void loads_add_node(struct loads *loads, const struct node *node, const struct summary_job *job,
                    const struct diagnosis *diagnosis);
void loads_join(struct loads *loads, const struct loads *more);
void loads_free(struct loads *loads);
