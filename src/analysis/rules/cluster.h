/* Findings that compare a run's ranks and nodes with each other. */
#pragma once

#include "analysis/balance.h"

void find_cluster_problems(struct diagnosis *diagnosis, const struct balance *balance, const struct run *run,
                           const json_t *summary);
