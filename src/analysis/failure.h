/* Makes a job's failure its verdict. docs/findings.md says what counts as one. */
#pragma once

#include "analysis/diagnosis.h"

/* The summary must be finished but for this. `diagnosis` is that of the last round that ran. */
void failure_put(struct summary *summary, const struct diagnosis *diagnosis);
/* Says whether the finding may be why a job failed. The others are about tuning. */
bool finding_explains_failure(const struct summary_finding *finding);
