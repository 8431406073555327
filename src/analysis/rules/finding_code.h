/* Gives a finding the code that it is about. */
#pragma once

#include "analysis/code/place_words.h"
#include "analysis/rules/finding.h"

/* Makes the places of the critical path in the slices that pass the test. With NULL for `weigh`, each step there
 * counts in full. */
void code_places_where(struct code_places *places, const struct node_evidence *seen, slice_test *test,
                       const void *context, step_weigher *weigh);
/* Appends the place's function to `code`, and then its chief call. Percentages are of `span_seconds`. */
void code_list_add(struct code_list *code, const struct code_place *place, double span_seconds);
/* Does that for a finding, and gives it the place's wait if it has no code yet. */
void finding_add_code(struct finding *finding, const struct code_place *place, double span_seconds);
void finding_set_wait(struct finding *finding, struct activity_wait wait);
