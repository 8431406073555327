/* MPICH's launcher, Hydra, kills all ranks as soon as one has died, and joins their statuses bit by bit. Ranks that a
 * Ctrl-C has reached are dead by then, but their supervisors are not, and SIGKILL would turn its status 2 into 11. */
#pragma once

#include "model/job.h"

/* Returns the time by which this supervisor must have exited, or INFINITY unless a signal has ended a rank of Hydra's.
 */
double hydra_exit_deadline(const struct job *job);
/* Call just before the exit. It keeps that from Hydra until the other supervisors have had time to exit too. */
void hydra_delay_cleanup(const struct job *job);
