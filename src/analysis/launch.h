/* The ranks and nodes of a launch: which are missing or interrupted, and which failed first. It needs only records. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

/* Sets what the summary says of the launch and its outcome, and adds warnings. It must have its nodes, and its ranks in
 * order. Returns the coverage: 0, labelled partial if something is missing from all totals. */
struct figure launch_describe(struct summary *summary, const struct run *run);
/* Gives the names in a compressed list of hosts, which may be NULL, that belong to none of the run's nodes. The caller
 * frees them. */
struct name_list launch_hosts_not_in(const struct run *run, const char *list);
