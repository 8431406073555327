/* Several series as one. Only its buckets mean anything, and `count`, which is the number of its parts. */
#pragma once

#include "model/run.h"

enum combination {
    COMBINE_SUM,
    COMBINE_LARGEST,
    COMBINE_MEAN, /* The band holds them all. `seconds` is summed, so a mean can be combined further. */
};

/* `*whole` starts as NULL, and stays so until it is given a part with buckets. `part` may be NULL. */
void combined_add(struct series **whole, const struct series *part, enum combination how);
/* Returns the sum of the node's ranks, disks or meters, or the mean of the job's GPUs, or NULL. */
struct series *combined_of_node(const struct node *node, enum metric_id metric);
/* Returns the same in at most OUTLINE_BUCKETS, even for a node that kept only outlines. */
struct series *combined_outline(const struct node *node, enum metric_id metric);
#define OUTLINE_BUCKETS 150
