/* Which processes are the job's: all that descend from its supervisor, which adopts the orphans. */
#pragma once

#include "model/job.h"
#include "sensors/job/member.h"
#include "sensors/source.h"

struct tree {
    /* In the order found, so that a process comes after every ancestor that could reap it. */
    ARRAY(struct member) members;

    struct source loadavg; /* Its last number is the newest pid. */
    pid_t newest_pid;
    pid_t rechecked_pid; /* Pids up to here have been looked at twice. */
    double next_scan;
    bool has_had_root; /* So that a later process with an attached job's pid is not taken for it. */
};

void tree_open(struct tree *tree, const struct job *job);
/* Adds the processes created since the last call. */
void tree_discover(struct tree *tree, const struct job *job, double now, bool is_final);
struct member *tree_find(const struct tree *tree, pid_t pid);
/* Removes the members that are marked gone. */
void tree_prune(struct tree *tree);
void tree_close(struct tree *tree);
