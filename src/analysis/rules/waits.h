/* Finds a wait on the critical path, for the rules that also know it from counters. */
#pragma once

#include "analysis/rules/finding_code.h"

/* Returns the heaviest place with this kind of wait, if it took much of the run. */
const struct code_place *long_wait_of(const struct node_evidence *seen, enum wait_kind kind);
/* Returns false for one long wait, and for requests that the job already overlaps. */
bool wait_is_avoidable(const struct code_place *place, enum advice_case what);
/* Adds a finding that says where the job waited, and for what. It is a note unless the wait is avoidable, and the
 * table's advice for that case shows a mistake. */
struct finding *finding_of_wait(struct node_evidence *seen, const struct code_place *place, enum advice_case what);
