/* The nine fields of torsh's ResourceUtilizationAnalytics, as percentages of the allocation. */
#pragma once

#include "model/series.h"
#include "model/summary.h"

/* Sets all but the bottleneck. `cores` is the job's busy CPUs on all nodes, or NULL. */
void utilization_set(struct summary *summary, const struct series *cores, double interval);
