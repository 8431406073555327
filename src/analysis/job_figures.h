/* What the job's own processes used. The table says how the ranks' figures make a node's, and the nodes' a run's. */
#pragma once

#include "model/ranks.h"
#include "model/summary.h"

/* Leaves out the limits, which are the node's, and the derived figures. */
struct summary_job job_figures_of_rank(const struct node *whole_node, const struct rank *rank);
/* Turns the join of a node's ranks into the node's figures, in which what they share counts once. */
void job_figures_finish_node(struct summary_job *job, const struct node *node, const struct ranks *ranks);
/* Works out the rates and percentages of a node or a run. */
void job_figures_derive(struct summary_job *job, double wall_seconds);
