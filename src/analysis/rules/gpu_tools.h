/* Says what a job on a GPU was seen to use, so that advice names nothing else, and nothing that it has. */
#pragma once

#include "analysis/rules/finding.h"

/* Returns whether any sample has one of these signs; see analysis/code/signs.h. */
bool job_shows(const struct node_evidence *seen, const char *signs);
/* Without a profile, the launcher and the names of processes and threads may still tell. */
bool job_uses_torch(const struct node_evidence *seen);
bool job_compiles_with_torch(const struct node_evidence *seen);
bool job_pins_batches(const struct node_evidence *seen);
/* Returns the most workers of a DataLoader that a rank had at once in the profile. */
double loader_workers_of_rank(const struct node_evidence *seen);
