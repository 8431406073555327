/* Names a place in a finding about a GPU, and finds its advice. docs/findings.md states the method. */
#pragma once

#include "analysis/rules/finding_code.h"

/* Returns whether there is a place, and it has enough of these seconds to be named. */
bool place_is_notable(const struct code_place *place, double seconds);
/* Names `first`, and then the heaviest of the others if that is notable too. */
void finding_name_places(struct finding *finding, const struct code_place *first, const struct code_places *others,
                         double idle_seconds);
/* Leaves out what the job already has. */
struct advice advice_while_idle(const struct node_evidence *seen, const struct code_place *place, unsigned cases);
/* Returns false for empty advice. Any other replaces the finding's. */
bool finding_take_advice(struct finding *finding, const struct advice *advice, double idle_seconds);
