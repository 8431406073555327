/* The tree of the job's processes: all that descend from a rank's supervisor, which adopts the orphans. */
#pragma once

#include "sensors/job/process.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

struct process_tree {
    /*
     * They are sorted by rank, and then in the order found, so that a process comes after every ancestor that could
     * reap it.
     */
    ARRAY(struct job_process) processes;

    struct source loadavg; /* Its last number is the newest pid. */
    pid_t newest_pid;
    pid_t rechecked_pid; /* Pids up to here have been looked at twice. */
    /* A rank has started or a process has gone, so a new process may have no parent among them. */
    bool expects_new;
    ARRAY(pid_t) untracked; /* These pids were tried once, and are not the job's. They are in rising order. */
    double next_scan;
    /* So many pids were taken, but had no living process when they were tried. The reader sets the count back to 0. */
    double unmatched_pids;
    /* This is kept for each rank, so that a later process with an attached job's pid is not taken for it. */
    bool has_had_root[MAX_LOCAL_RANKS];
};

/* A span is valid until the tree next changes. */
struct process_span {
    struct job_process *items;
    size_t count;
};

void tree_open(struct process_tree *tree, const struct job *job);
/* Adds the processes created since the last call. */
void tree_discover(struct process_tree *tree, const struct sensing *sensing, bool is_final);
/*
 * Call this for a rank whose processes may have been passed over, since it was not known to run when they were created.
 */
void tree_rescan_rank(struct process_tree *tree, const struct job *rank);
struct job_process *tree_find(const struct process_tree *tree, pid_t pid);
struct process_span tree_processes_of(const struct process_tree *tree, size_t rank);
/* Removes the processes that are marked gone. */
void tree_prune(struct process_tree *tree);
void tree_close(struct process_tree *tree);
