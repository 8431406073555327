/* Under Yama's ptrace_scope 1, only an ancestor may open a process's memory or read its system call. So a thread of the
 * supervisor does these two things for the profiler. It uses no heap and takes no lock, so that the supervisor can
 * fork and exit whatever it is doing. */
#pragma once

#include "model/job.h"

/* Serves the job's processes on `socket`, which it takes over, in place of any earlier one. Call this with all signals
 * blocked. The first call starts the thread; if that fails, the other end finds the socket closed. */
void relay_serve(int socket, const struct job *job);
/* Makes the thread close what it has open, and does not wait for that. */
void relay_stop(void);
/* Returns the descriptor of the thread's own `io` file, or -1 while it has read nothing. */
int relay_io_file(void);
