/* Fills the summary's `profile`. */
#pragma once

#include "analysis/profile/digest.h"

/* A layer has one of these reasons where nothing stood in its way. */
#define REASON_NO_PYTHON "the job ran no Python"
#define REASON_NOT_SEEN "no sample needed it"
#define REASON_ONLY_WAITS "the profile was limited to waits"

/* Replaces any profile that the summary has. The summary must have the run's settings. */
void profile_figures_set(struct summary *summary, const struct profile_digest *digest);
