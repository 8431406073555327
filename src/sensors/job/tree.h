/* Which processes are the job's: all that descend from a rank's supervisor, which adopts the orphans. */
#pragma once

#include "sensors/job/process.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

struct tree {
    /* By rank, and then in the order found, so that a process comes after every ancestor that could reap it. */
    ARRAY(struct member) members;

    struct source loadavg; /* Its last number is the newest pid. */
    pid_t newest_pid;
    pid_t rechecked_pid; /* Pids up to here have been looked at twice. */
    bool expects_new;    /* A rank has started or a member has gone, so a new process may have no parent among them. */
    ARRAY(pid_t) strangers; /* Among the pids that have been looked at once, in rising order. */
    double next_scan;
    /* Pids that were taken, and that no living process had when they were tried. The reader sets it back to 0. */
    double unmatched_pids;
    /* For each rank, so that a later process with an attached job's pid is not taken for it. */
    bool has_had_root[MAX_LOCAL_RANKS];
};

/* It holds until the tree next changes. */
struct member_span {
    struct member *items;
    size_t count;
};

void tree_open(struct tree *tree, const struct job *job);
/* Adds the processes created since the last call. */
void tree_discover(struct tree *tree, const struct sensing *sensing, bool is_final);
/* For a rank whose processes may have been passed over, since it was not known to run when they were created. */
void tree_look_again(struct tree *tree, const struct job *rank);
struct member *tree_find(const struct tree *tree, pid_t pid);
struct member_span tree_members_of(const struct tree *tree, size_t rank);
/* Removes the members that are marked gone. */
void tree_prune(struct tree *tree);
void tree_close(struct tree *tree);
