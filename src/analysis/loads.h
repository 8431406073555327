/* How hard each rank, GPU and node worked, which is kept to compare them with each other. */
#pragma once

#include "analysis/rank_waits.h"
#include "analysis/rules/finding.h"
#include "model/ranks.h"

/* This says how long something was watched. Its rates are over that time. */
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

/* These are means, which are NAN where unknown or suspect. */
struct gpu_load {
    struct extent extent;
    double of[GPU_MEASURE_COUNT];
    double limit_watts;
};

struct rank_region {
    char *name;
    double seconds;
};

struct rank_load {
    int number;
    size_t node; /* This is its place in `nodes`. */
    struct extent extent;
    double demand_cores; /* So many of its threads ran, or waited for a core or for storage. */
    double peak_cores;
    struct figure waiting_seconds;
    struct gpu_load gpu; /* This is the mean of the GPUs that it works on. */
    ARRAY(struct rank_region) regions;
};

enum stall_cause {
    STALL_NONE,
    STALL_CPU_WAIT,
    STALL_STOLEN_CPU,
    STALL_STORAGE,
    STALL_MEMORY,
    STALL_THROTTLED_GPU,
};

struct node_load {
    char *host;
    struct extent extent;
    bool is_judged;
    double cores, bytes_a_second;
    size_t ranks, gpus, idle_gpus;
    /* No other cause took a larger share of its time than this one. */
    double stalled_share;
    enum stall_cause stalled_by;
    struct rank_waits waits;
    bool may_run_mpi;
};

struct loads {
    ARRAY(struct rank_load) ranks;
    ARRAY(struct node_load) nodes;
    ARRAY(struct gpu_load) gpus;
};

/* A node's ranks are added first, and then the node with its own findings. That takes over `waits`. */
void loads_add_rank(struct loads *loads, const struct node *node, const struct rank *rank,
                    const struct summary_job *job, const struct summary_rank *entry);
void loads_add_node(struct loads *loads, const struct node *node, const struct summary_job *job,
                    struct rank_waits waits, const struct findings *findings, bool is_judged);
/* Leaves `more` empty. */
void loads_join(struct loads *loads, struct loads *more);
void loads_free(struct loads *loads);
