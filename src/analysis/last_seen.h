/* Finds the last stack of the process that ended a node's part of a job. */
#pragma once

#include "analysis/rules/finding.h"

/* It does not exist if all the node's ranks succeeded, or nothing was sampled near the end. */
struct last_seen last_seen_of_node(const struct node_evidence *seen);
