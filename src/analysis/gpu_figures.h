/* The GPUs that the job could use. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

#define GPU_IDLE_PERCENT 5.0

enum gpu_use {
    GPU_USE_UNKNOWN,
    GPU_USED,
    GPU_UNUSED,
};

/* Walks a node's GPUs: start `cursor` at NULL, and stop at NULL. Returns the UUID, and the record through `record`. */
const char *gpu_next(const struct node *node, void **cursor, const json_t **record);
enum gpu_use gpu_use_by_job(const struct node *node, const char *uuid);
struct figure gpu_joules(const struct node *node, const char *uuid);
/* Appends the node's GPUs to "gpus". */
void gpu_figures_put(struct section root, const struct node *node);
