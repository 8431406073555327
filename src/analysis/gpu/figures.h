/* The summary's entry of each GPU that the job could use. */
#pragma once

#include "analysis/gpu/energy.h"
#include "model/summary.h"

/* Appends the node's GPUs to the summary's, and says there if some may be missing. */
void gpu_figures_add(struct summary *summary, const struct node *node);
