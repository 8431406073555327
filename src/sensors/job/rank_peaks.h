/* Gathers what one rank's processes did with memory between two samples, those that no sample saw included. */
#pragma once

#include "sensors/job/process_peak.h"
#include "sensors/job/programs.h"
#include "sensors/job/tree.h"

/* A total of CPU time may exceed the sum of its parts by this much. */
#define ROUNDING_SECONDS 0.002

struct rank_peaks {
    struct memory_interval interval; /* This interval is under way. */
    double last_time;
    /* These are totals as of the last sample. */
    double seen_faults, unseen_faults, unseen_cpu_seconds, system_seconds;
};

/* Call this for a process that is gone or a zombie. `parent` may be NULL. */
void rank_peaks_note_end(struct rank_peaks *peaks, const struct job *job, struct job_process *process,
                         struct job_process *parent);
/* Ends the interval, and returns it. `total` is what the rank has used, of which `programs` has what samples saw. */
struct memory_interval rank_peaks_conclude(struct rank_peaks *peaks, struct process_tree *tree, size_t place,
                                           const struct usage *total, struct programs *programs,
                                           const struct sensing *sensing);
