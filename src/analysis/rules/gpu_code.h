/* Gives a finding about a GPU's steady work the code that ran meanwhile. Without a profile, these change nothing.
 * Advice from the table replaces what the finding has. */
#pragma once

#include "analysis/rules/finding.h"

/* The GPU worked for only a part of each slice that passes the test, whose context is `seen`. Returns whether the
 * table gave advice. */
bool finding_add_starving_code(struct finding *finding, const struct node_evidence *seen, slice_test *test,
                               enum total_role cause);
/* Returns for how long in those slices the job waited for storage or the network, or for anything in its loader. */
double seconds_waiting_for_data(const struct node_evidence *seen, slice_test *test);

/* Names the line that gave the GPU its work in the slices that pass the test, among samples with the `signs`, or with
 * NULL among all. */
void finding_add_launching_code(struct finding *finding, const struct node_evidence *seen, slice_test *test,
                                const char *signs);
