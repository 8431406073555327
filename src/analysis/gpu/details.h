/* What only some GPUs report: how full the chip is, links, errors and slices. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

void gpu_details_set(struct summary_gpu *gpu, const struct node *node, const struct gpu_record *record);
