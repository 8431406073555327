/* All that the summary needs of one node's series, so that those can be freed before the next node is read. */
#pragma once

#include "analysis/diagnosis.h"
#include "analysis/energy.h"
#include "analysis/loads.h"
#include "analysis/programs.h"
#include "analysis/region_figures.h"

/* Of one node, or of several that were joined. */
struct digest {
    json_t *entries;  /* As a summary has them: "nodes", "gpus", "ranks" and their "quality". */
    json_t *troubles; /* See troubles_note. */
    struct job_figures job;
    struct energy energy;
    struct figure wall, samples, overhead;
    struct region_rows regions, counts;
    struct program_rows programs;
    struct diagnosis diagnosis;
    struct loads loads;
    struct series *cores, *watts; /* Combined: the job's busy CPUs, and all that is metered. May be NULL. */
};

/* Of no node yet. */
struct digest *digest_new(void);
/* Reads only the node and the factors, so any thread may call it. */
struct digest *digest_of_node(const struct node *node, const struct factors *factors);
/* Frees `more`. */
void digest_join(struct digest *digest, struct digest *more);
void digest_free(struct digest *digest);
