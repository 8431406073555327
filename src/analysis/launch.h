/* The ranks and nodes of a launch: which are missing or interrupted, and which failed first. It needs only records. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

/* Writes "missing_ranks" and "missing_nodes", the fields of "run" about the launch and its outcome, and warnings.
 * The summary must have "nodes" and "ranks". Returns 0, labelled partial if something is missing from all totals. */
struct figure launch_put(struct section root, const struct run *run);
/* The names in a compressed list of hosts that belong to none of the run's nodes. */
json_t *old_launch_hosts_not_in(const struct run *run, const char *list);
/* The caller frees the result. `list` may be NULL. */
struct name_list launch_hosts_not_in(const struct run *run, const char *list);
