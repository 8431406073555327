/* Judges whether a job hangs. Each node gives a stall, and the stalls of all nodes are joined and judged once. The
 * check of a running job and the report both go this way, so they agree. */
#pragma once

#include "model/records.h"

#include <sys/types.h>

#define FIELDS "analysis/hang/stall.def"
#include "model/declare.h"

struct stall_source {
    const char *path, *host;
    off_t start;  /* Nothing before this place is read. */
    double until; /* What came after this monotonic time is left out. */
    /* Where the launcher is part of the job, this may give a living process's rank, or else -1. It may be NULL. */
    int (*rank_of)(pid_t pid);
};

/* Starts the stall of no node. */
void stall_start(struct stall *stall);
/* Starts a stall, and fills it. Its hang has `start_seconds` and `seconds` whenever the recording shows when the last
 * progress was. */
void stall_of_recording(struct stall *stall, const struct stall_source *source);
void stall_join(struct stall *stall, const struct stall *more);
/* Returns the hang that the stall of all of a job's nodes shows, however short, or NULL. It lasts as the stall does. */
const struct hang_record *stall_judge(struct stall *stall);
