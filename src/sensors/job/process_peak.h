/*
 * The largest size that one process had, or can have had, since the last sample. The kernel's high-water mark tells
 * that only while it rises. Otherwise page faults give a bound, since a process cannot grow without them. The mark is
 * never reset, because the job and its scheduler read it too.
 */
#pragma once

#include "base/units.h"
#include "sensors/job/process.h"

#include <stdbool.h>

/* Shells and the usual tools of a script are below this. */
#define SMALL_PROCESS_BYTES (16 * MIB)

/* This sums up what the job's processes did with memory since the last sample. Sizes are in bytes. */
struct memory_interval {
    /* The first group covers the living processes. */
    double room, huge_room;   /* They can have been this far above both samples, without and with huge pages. */
    double kept_huge;         /* Small pages do not explain this much of the growth. */
    double new_process_bytes; /* The processes that the last sample did not see hold this much. */
    double largest;
    bool new_process_runs;
    /* This describes the process that is known to have been furthest above both samples. */
    struct {
        double over_first, over_last;
    } rise;

    /* The rest covers the processes that have ended. */
    /* These describe the ones that a sample saw, as it last saw them. */
    double ended_count, ended_resident, ended_churn;
    double unseen, unseen_huge; /* They can have taken this much that no sample saw. */
    /* These leave out a launched command, whose status tells how it ended. */
    double ended_children_resident; /* Small ones are left out, or a script's would add up. */
    bool any_child_ended;
};

/* Returns the most that so many faults can bring in, in so much CPU time, where there are huge pages. */
double most_bytes_faulted(double faults, double cpu_seconds);

/* Starts from what an attached process has done before the recording. */
void process_peak_start(struct job_process *process);
/* Polls the process's size between samples. */
void process_peak_poll(struct job_process *process);
/* Adds the process to `interval`, and starts the next one. Without `may_read_mark`, only its churn is kept. */
void process_peak_conclude(struct job_process *process, double seconds, bool may_read_mark,
                           struct memory_interval *interval);
void memory_interval_add(struct memory_interval *sum, const struct memory_interval *more);
