/* The waits layer: says what a blocked thread waits for, from /proc and the arguments of its system call. */
#pragma once

#include "profile/waits/wait.h"
#include "sensors/job/tree.h"

/* It remembers the ends of pipes and sockets for all of the node's processes. */
struct wait_finder;

/* `tree` has the job's processes, and stays the caller's. */
struct wait_finder *wait_finder_new(const struct process_tree *tree);
/* The kind is never WAIT_NONE. */
void wait_describe(struct wait_finder *finder, const struct blocked_thread *thread, double now, struct wait *wait);
/* Call this when a process has ended or has called exec. */
void wait_finder_forget(struct wait_finder *finder, pid_t pid);
