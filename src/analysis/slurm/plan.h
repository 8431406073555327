/* What a job should get next time, in amounts that Slurm takes. All advice on a request comes from here. */
#pragma once

#include "analysis/slurm/request.h"
#include "base/units.h"
#include "model/tres.h"

#include <math.h>

/* NAN leaves an amount as it was. */
struct slurm_wanted {
    double nodes, tasks, node_cpus, node_memory, node_gpus, seconds;
    bool whole_nodes;
    bool may_lower_memory; /* Memory may fall to what the run used, where fewer CPUs or GPUs bring less. */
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
    double amount; /* It is the job's, but for memory a node's. NAN is unknown, or all of a node's memory. */
    double each;   /* The option gives this many CPUs or bytes for each `unit`. */
    enum slurm_unit unit;
    bool is_changed;    /* Otherwise its options, if it has any, repeat the job's own. */
    const char *reason; /* It says why this is not what was wanted, or is NULL. */
    char note[300];     /* These sentences tell of a limit that it met or may meet. */
    char options[400];  /* There may be none. */
};

struct slurm_plan {
    struct slurm_part of[REQUEST_COUNT];
    bool leaves_whole_nodes;
    struct name_list replaced_options;
};

/* Fits the amounts to each other and to the limits. slurm_plan_options adds the options. */
struct slurm_plan slurm_plan_amounts(const struct slurm_job *job, const struct slurm_wanted *wanted);
