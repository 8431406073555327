/* The summary's entry of each rank. */
#pragma once

#include "model/ranks.h"
#include "model/summary.h"

/* A rank's hold on a GPU. */
struct rank_gpu {
    const char *uuid;
    double peak_memory_bytes; /* It is NAN or 0 where the driver does not give it. */
};

/* Walks the GPUs on which the rank had a process: start `cursor` at 0, and stop at false. */
bool rank_next_gpu(const struct node *node, const struct rank *rank, size_t *cursor, struct rank_gpu *gpu);
void rank_figures_set(struct summary_rank *entry, const struct node *whole_node, const struct rank *rank,
                      const struct summary_job *job);
