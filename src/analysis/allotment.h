/* What some of a node's ranks may use together. They often share CPUs and cgroups, and each of those counts once. */
#pragma once

#include "model/ranks.h"

/* A member is NAN where there is no such limit, or it is not known. */
struct allotment {
    bool is_recorded;
    double affinity_cores, quota_cores;
    double cores; /* It is the lesser of those, after any widening of the affinity by the job. */
    double cgroup_memory_bytes, machine_memory_bytes;
    double peak_cgroup_memory_bytes; /* This much was in use under that limit. */
    double peak_shared_bytes;        /* This much of it was shared memory. */
    bool limit_throttles;            /* Beyond it the kernel pauses the job, and does not kill it. */
    double refaulted_bytes, reactivated_bytes, reclaim_stall_seconds;
    double oom_kills; /* This count includes the kills of neighbours. */
};

struct allotment allotment_of(const struct node *node, const struct rank *ranks, size_t count);
struct allotment allotment_of_node(const struct node *node);
