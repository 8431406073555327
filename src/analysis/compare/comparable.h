/* Whether two runs can be compared. Each function returns a new JSON string that says why not, or NULL if they can. */
#pragma once

#include <jansson.h>

/* Why a run's figures are not those of the whole job: "was interrupted". */
json_t *comparable_problem(const json_t *summary);
/* For any figure: "B was interrupted". */
json_t *comparable_runs_obstacle(const json_t *baseline, const json_t *candidate);
/* For regions and counts. */
json_t *comparable_marks_obstacle(const json_t *baseline, const json_t *candidate);
/* For a finding that only one run has. `summaries` are A's and B's, and `lacking` is the index of the other run. */
json_t *comparable_finding_obstacle(const json_t *finding, const json_t *const summaries[2], int lacking);
