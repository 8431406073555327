/* Tells whether two runs can be compared. Each function returns a text that says why not, which the caller frees, or
 * NULL if they can. `runs` are the baseline and the candidate. */
#pragma once

#include "analysis/compare/types.h"

/* Says why a run's figures are not those of the whole job: "was interrupted". */
char *comparable_problem(const struct summary *summary);
/* Makes one clause of what `predicate` says of each run, which may be NULL: "A lacks a profile". */
char *comparable_said_of_sides(const struct summary *const runs[2], char *(*predicate)(const struct summary *));
/* This holds for any figure: "B was interrupted". */
char *comparable_runs_obstacle(const struct summary *const runs[2]);
char *comparable_side_obstacle(const struct summary *const runs[2], enum side side);
/* This holds for one figure: "it is partial in B: ...". */
char *compared_value_doubt(const struct compared_value *value, enum side side);
/* This holds for regions and counts. */
char *comparable_marks_obstacle(const struct summary *const runs[2]);
/* This holds for a finding that the run on the side `lacking` does not have. */
char *comparable_finding_obstacle(const struct summary_finding *finding, const struct summary *const runs[2],
                                  enum side lacking);
