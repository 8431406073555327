/* All that the summary needs of one node's series, so that those can be freed before the next node is read. */
#pragma once

#include "analysis/diagnosis.h"
#include "analysis/energy.h"
#include "analysis/loads.h"
#include "analysis/profile/digest.h"
#include "analysis/programs.h"
#include "analysis/region_rows.h"
#include "analysis/results.h"
#include "analysis/troubles.h"

/* It holds one node, or several that were joined. */
struct digest {
    struct summary *summary; /* It has the fields that join over parts, which are not rounded yet. */
    struct joined_parts joined;
    struct energy_times energy_times;
    struct troubles troubles;
    struct region_rows regions;
    struct result_rows results;
    struct program_rows programs;
    struct profile_digest profile;
    struct diagnosis diagnosis;
    struct loads loads;
    struct series *cores, *watts; /* These sum the job's busy CPUs, and all that is metered. Either may be NULL. */
};

/* Returns an empty digest. */
struct digest *digest_new(void);
/* Reads only the node and the factors, so any thread may call it. */
struct digest *digest_of_node(const struct node *node, const struct factors *factors);
/* Frees `more`. */
void digest_join(struct digest *digest, struct digest *more);
void digest_free(struct digest *digest);
