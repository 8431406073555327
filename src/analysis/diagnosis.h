/* A run's phases, its findings and its verdict, which come from running the table of rules. */
#pragma once

#include "analysis/balance.h"
#include "analysis/hang/run_stall.h"
#include "analysis/rules/finding.h"

/* These say why a GPU may set the pace, although it does not read as busy. */
enum gpu_doubt {
    GPU_IS_CLEAR,
    GPU_IS_UNREAD,
    GPU_CODES_VIDEO,
};

struct diagnosis {
    struct findings findings;
    struct run_stall stall;
    ARRAY(struct summary_phase) phases; /* They are those of the first node that works. */
    bool has_phases_of_work;
    ARRAY(struct last_seen) last_seen; /* Each node that did not succeed may have one. */
    const char *why_unjudged;          /* It is NULL once a node could be judged. */
    /* These are means over the steady work, and over the nodes that were judged and have them. */
    double steady_gpu_percent, steady_cpu_percent, steady_busiest_thread;
    enum gpu_doubt gpu_doubt;
    size_t judged_nodes, gpu_nodes, cpu_nodes, working_gpus;
};

/* These are called in this order. */
void diagnosis_start(struct diagnosis *diagnosis);
/* Runs the rules of one node and its GPUs, into a diagnosis that was just started. */
void diagnosis_of_node(struct diagnosis *diagnosis, const struct node *node, const struct summary_job *job,
                       const struct critical_path *path);
/* Takes the findings out of `more`, which must still be freed. */
void diagnosis_join(struct diagnosis *diagnosis, struct diagnosis *more);
/* Runs the rules of the whole run. The summary must have its figures, rounded. */
void diagnosis_of_run(struct diagnosis *diagnosis, const struct balance *balance, const struct run *run,
                      const struct summary *summary);
/* Fills the summary's phases, findings, bottleneck and verdict. `watts` is all the metered power, or NULL. */
void diagnosis_finish(struct diagnosis *diagnosis, const struct series *watts, struct summary *summary);
void diagnosis_free(struct diagnosis *diagnosis);
