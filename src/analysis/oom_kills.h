/* Tells the job's OOM kills from those of its neighbours. docs/memory.md states the rule. */
#pragma once

#include "model/ranks.h"
#include "model/summary.h"

/* `job` has the node's peak and limit. `cgroup_kills` may be NAN. */
struct figure oom_kills_of_job(const struct node *node, const struct ranks *ranks, const struct summary_job *job,
                               double cgroup_kills);
