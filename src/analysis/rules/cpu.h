/* What the findings about the CPU share. */
#pragma once

#include "analysis/rules/finding.h"

#define MIN_PERCENT_OF_RUN 20
#define THROTTLED_PERIODS 0.3
#define LOST_SHARE 0.2

/* Gives the cores to which the job's threads are bound. `of` holds the signals of a slice or a stretch. */
double usable_cores(const struct node_evidence *seen, const double *of);
