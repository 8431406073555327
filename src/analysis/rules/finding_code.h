/* Gives a finding the code that it is about. */
#pragma once

#include "analysis/code/advice.h"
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
/* Sets an entry's file, line and library. Its `own` must be set before. */
void code_set_frame(struct summary_code *entry, const struct profile_dictionary *dictionary, profile_id frame);
void finding_wait_set(struct finding_wait *field, struct activity_wait wait);
void finding_set_wait(struct finding *finding, struct activity_wait wait);

/* Returns whether the profile can name what held the job back. Where a GPU works, its own findings do that. */
bool code_is_judged(const struct node_evidence *seen);
/* Returns whether more than a few samples stand behind the place's time. */
bool place_is_well_sampled(const struct code_place *place);
/* Adds a sentence if the finding names code, and the profile lacks much of the run. */
void finding_note_profile_gaps(struct finding *finding, const struct node_evidence *seen);
/* Returns whether a finding on this node already starts with the place's function or program. */
bool code_is_named(const struct node_evidence *seen, const struct code_place *place);
double share_of_run(const struct node_evidence *seen, double seconds);
/* Adds a finding without words, with the place's span, code and wait. It is bounded by the `seconds` at stake. */
struct finding *finding_of_place(struct node_evidence *seen, const struct code_place *place, double seconds);
/* Gives the finding the table's advice, and the likely gain if the row has a basis for one. */
struct advice finding_advise_place(struct finding *finding, const struct node_evidence *seen,
                                   const struct code_place *place, enum advice_case what);
