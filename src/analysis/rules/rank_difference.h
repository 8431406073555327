/* Finds the code in which a slow rank differs from the others, and where those wait for it. */
#pragma once

#include "analysis/rules/run_evidence.h"

struct rank_difference {
    const struct rank_line *line; /* It is NULL if no function has much of the difference. */
    /* These are of the line's whole function. In phases only their difference is known. */
    double slow_seconds, others_seconds;
};

/* Compares the node's slowest rank with all the run's others, or with `in_phases` the slow rank of each of its windows
 * with the node's others. */
struct rank_difference rank_difference_on(const struct run_evidence *seen, const struct node_load *node,
                                          bool in_phases);
/* Gives the finding that code, and the wait of the others, and says both. */
void finding_tell_difference(struct finding *finding, const struct run_evidence *seen,
                             struct rank_difference difference, bool in_phases);
