/* Checks a GPU's readings against each other, since a sensor can freeze and still answer. */
#pragma once

#include "model/figure.h"
#include "model/run.h"

/* A GPU's energy counter moves about this often. */
#define GPU_COUNTER_STEP_SECONDS 0.1
/* In a shorter time, the counter and the power readings cannot check each other. */
#define GPU_SHORTEST_COMPARED_SECONDS 3.0

/* Labels a figure of this metric suspect, if the GPU's other readings contradict it. */
struct figure gpu_check(const struct node *node, const char *uuid, enum metric_id metric, struct figure figure);
bool gpu_is_suspect(const struct node *node, const char *uuid, enum metric_id metric);
