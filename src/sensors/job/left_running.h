/* The processes that a command left behind. Many only tidy up, as Python's resource trackers do, so a process has
 * outlived its job only if it is still there a moment later. */
#pragma once

#include "model/job.h"
#include "model/records.h"
#include "sensors/job/tree.h"

struct left_process {
    int rank;
    pid_t pid;
    struct process_stat stat;
    int64_t cpu_nanoseconds;
};

struct left_running {
    ARRAY(struct left_process) processes;
    ARRAY(struct job) ranks; /* These ranks left any. */
};

/* Notes those of an ended rank's processes that are alive, in `left`, which may be NULL, and in its remainder. */
void left_running_note(struct left_running *left, const struct job *rank, struct process_span processes,
                       struct remainder_record *remainder);
/* Waits until they are gone or at rest, but not beyond the monotonic `deadline`. Then it adds an `outlived` record for
 * each rank that left any, and frees `left`. */
void left_running_settle(struct left_running *left, double deadline, struct records *records);
