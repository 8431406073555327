/* Names the other program in a finding of contention. */
#pragma once

#include "analysis/rules/finding.h"

/* Each adds a sentence and evidence, and returns the record of the program that took the most. They return NULL if
 * none was seen to take a notable part of what the others did. */
const struct neighbour_record *finding_add_cpu_neighbour(struct finding *finding, const struct node_evidence *seen,
                                                         double cores_of_others);
const struct neighbour_record *finding_add_gpu_neighbour(struct finding *finding, const struct node_evidence *seen,
                                                         double seconds_of_others);
