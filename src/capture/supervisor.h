/* The job's parent. It only starts, signals and reaps, and so holds the exact totals and the exit status. */
#pragma once

#include "capture/plan.h"
#include "model/job.h"

#define OWN_FAILURE_STATUS 125

/* Call this before opening anything, or a file could take the place of a closed stdin, stdout or stderr. */
void supervisor_hold_standard_descriptors(void);
/* After "daemon & exec jobmeter ...", the daemon's orphans could not be told from the job's. So a process that already
 * has children stays behind with them, and the call returns in a new one. Call it before telling anyone our pid. */
void supervisor_leave_inherited_children(char *const *command);
/* Runs the job and prints its summary. Returns -1 if it never started; `err->code` is then the exit status to use.
 * With a plan that has no folder, nothing is recorded. */
int supervise(const struct plan *plan, struct job *job, struct error *err);
/* Ends this process as the job ended. */
_Noreturn void supervisor_exit_like(const struct job *job);
