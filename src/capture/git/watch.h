/* The recorder's part in noting the job's commit. It starts the check beside the job, once for a run, and gives up on
 * one that takes long. */
#pragma once

#include "capture/git/check.h"
#include "capture/plan.h"
#include "model/job.h"

#include <poll.h>

/* It does nothing while it is zeroed. */
struct git_watch {
    pid_t pid; /* It is 0 unless the check runs. */
    int socket;
    double started; /* It is 0 until the check has been started. */
    struct git_report report;
};

/* Starts the check, unless that is done or falls to another node or round. `all` stands for the node's ranks. */
void git_watch_start(struct git_watch *watch, const struct plan *plan, const struct job *all);
struct pollfd git_watch_descriptor(const struct git_watch *watch);
/* Call this when the descriptor is readable. */
void git_watch_collect(struct git_watch *watch, struct records *records);
/* Gives up on a check whose time is over. Returns when the next call is due. */
double git_watch_work(struct git_watch *watch, struct records *records);
/* Waits a moment for a check that a short job has outrun. Returns the check's CPU time. */
double git_watch_close(struct git_watch *watch, struct records *records);
