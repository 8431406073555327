/* A node's ranks connect to an abstract socket, named by user and launch. Whoever binds it starts the recorder. */
#pragma once

#include "capture/plan.h"

/*
 * Sets the plan's `listener`, or else `joined` and the folder. Returns false if this rank must go on alone. `job` has
 * not started.
 */
bool rank_socket_open(struct plan *plan, const struct job *job, const char *name, const char *file_stem);
/* Returns whether the other end is this user's. `pid` gets its id as this process sees it, or 0. */
bool rank_socket_peer_is_ours(int socket, pid_t *pid);
