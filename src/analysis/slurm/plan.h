/* Turns what a job should get into options that Slurm takes beside the job's own. All advice on a request comes from
 * here. */
#pragma once

#include "analysis/slurm/request.h"
#include "base/units.h"
#include "model/tres.h"

#include <math.h>

/* NAN leaves an amount as it was. */
struct slurm_wanted {
    double nodes, tasks, node_cpus, node_memory, node_gpus, seconds;
    bool whole_nodes;
    bool may_lower_memory; /* To what the run used, where fewer CPUs or GPUs bring less. */
    const char *without_node;
};

#define SLURM_AS_BEFORE     \
    ((struct slurm_wanted){ \
        .nodes = NAN, .tasks = NAN, .node_cpus = NAN, .node_memory = NAN, .node_gpus = NAN, .seconds = NAN})

enum request_part {
    REQUEST_NODES,
    REQUEST_TASKS,
    REQUEST_CPUS,
    REQUEST_MEMORY,
    REQUEST_GPUS,
    REQUEST_TIME,
    REQUEST_PLACE,
    REQUEST_COUNT,
};

enum slurm_unit {
    PER_NODE,
    PER_TASK,
    PER_CPU,
    PER_GPU,
};

struct slurm_part {
    double amount; /* The job's, but for memory a node's. NAN is unknown, or all of a node's memory. */
    double each;   /* The option gives this many CPUs or bytes for each `unit`. */
    enum slurm_unit unit;
    bool is_changed;    /* Otherwise its options, if it has any, repeat the job's own. */
    const char *reason; /* Why it is not what was wanted, or NULL. */
    char note[300];     /* Sentences on a limit that it met or may meet. */
    char options[400];  /* They may be none. */
};

struct slurm_plan {
    struct slurm_part of[REQUEST_COUNT];
    bool leaves_whole_nodes;
    json_t *replaced_options;
};

/* The caller frees `replaced_options`. */
struct slurm_plan slurm_plan(const struct slurm_job *job, const struct slurm_wanted *wanted);

/* The second half of that: gives the parts their options. */
void slurm_word_plan(struct slurm_plan *plan, const struct slurm_job *job, const struct slurm_wanted *wanted);
