/*
 * The resource usage of one rank's processes.  A process's counters pass to whoever reaps it. So the rank's total is
 * what its supervisor has reaped, plus each living process's own and reaped counters, and no process is too short-lived
 * to count.
 */
#pragma once

#include "sensors/job/process_peak.h"
#include "sensors/job/rank_peaks.h"
#include "sensors/job/resident_memory.h"

#define FIRST_RANK_SERIES METRIC_JOB_CPU
#define LAST_RANK_SERIES METRIC_JOB_VERIFIED_MEMORY

struct rank_usage {
    /* These two are shared by all the node's ranks. */
    struct process_tree *tree;
    struct resident_memory *whole;
    size_t place;
    struct programs programs;
    struct rank_peaks peaks;
    struct thread_activity activity;
    struct usage total;
    /* This was last seen in processes whose parent ignores SIGCHLD, so that no one inherits it. */
    struct usage discarded;
    /*
     * These cover one sample of an attached job: what the processes that left had used, the part of it that no process
     * of the job can have reaped, and the CPU time that its processes did reap.
     */
    struct usage departed, reaped_outside;
    double reaped_cpu_seconds;
    struct usage earlier; /* An attached job had used this before the recording began. */
    /* The command is kept as last seen, to be credited with the rest of its time when it ends. */
    struct job_process command;
    bool reported_discarding, saw_children_ignored, saw_remote_work, io_denied;
    int series[LAST_RANK_SERIES - FIRST_RANK_SERIES + 1];
    double swapped_bytes, major_faults_at_swap_reading;
    double last_time, slow_due;
};

/* In all of these, `sensing` is the rank's own. */
void rank_usage_open(struct rank_usage *use, struct process_tree *tree, struct resident_memory *whole, size_t place,
                     struct sensing *sensing);
/* Reads its processes, and publishes the counters. */
void rank_usage_read(struct rank_usage *use, struct sensing *sensing, bool even_if_idle);
/* Labels the totals if they fall short of the CPU time that the cgroup counted for the rank, which may be NAN. */
void rank_usage_check_total(struct rank_usage *use, struct sensing *sensing, double cgroup_seconds);
void rank_usage_publish_levels(struct rank_usage *use, struct sensing *sensing, double bytes, double largest_verified);
/* Returns what its processes did with memory since the last call. */
struct memory_interval rank_usage_conclude_interval(struct rank_usage *use, const struct sensing *sensing);
/* Returns the rank's remainder record, for the caller to add to, or NULL if the rank has not ended. */
struct remainder_record *rank_usage_finish(struct rank_usage *use, struct sensing *sensing, double largest_seen);
void rank_usage_free(struct rank_usage *use);
