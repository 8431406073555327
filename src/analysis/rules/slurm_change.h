/* A change to Slurm's request that a finding advises. Only the node of rank 0 knows the request and its limits, so a
 * finding says what it wants, and gets the options' words once the nodes are joined. */
#pragma once

/* It stands in the advice where those words go. */
#define SLURM_CHANGE_WORDS "\x01"

enum slurm_change_kind {
    SLURM_NO_CHANGE,
    SLURM_NODES,
    SLURM_NODE_CPUS,
    SLURM_NODE_MEMORY,
    SLURM_NODE_GPUS,
    SLURM_WHOLE_NODES,
    SLURM_WITHOUT_HOST,
};

struct slurm_change {
    enum slurm_change_kind kind;
    double amount;
    char host[256]; /* SLURM_WITHOUT_HOST avoids this one. */
};
