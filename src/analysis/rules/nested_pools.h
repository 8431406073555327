/* Tells whether several of a job's workers each ran a pool of threads, which is one cause of cpu_oversubscribed. */
#pragma once

#include "analysis/rules/finding.h"

/* Adds the finding, and returns whether it did. */
bool find_nested_pools(struct node_evidence *seen);
