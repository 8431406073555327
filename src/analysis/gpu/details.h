/* What only some GPUs report: how full the chip is, links, errors and slices. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

void gpu_details_put(struct section gpu, const struct node *node, const char *uuid, const json_t *record);
