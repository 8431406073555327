/* Fills the summary's `profile`. */
#pragma once

#include "analysis/profile/digest.h"

/* Each list has so many rows by each of its measures. */
#define ROWS_LISTED 20
/* A profile with fewer samples says nothing to a reader. */
#define FEWEST_SAMPLES 20
/* This is 1.96 standard errors of a share of one half, in points, for one sample. */
#define MARGIN_OF_ONE_SAMPLE 98.0

/* A layer has one of these reasons where nothing stood in its way. */
#define REASON_NO_PYTHON "the job ran no Python"
#define REASON_NOT_SEEN "no sample needed it"
#define REASON_ONLY_WAITS "the profile was limited to waits"

/* Replaces any profile that the summary has. The summary must have the run's settings. */
void profile_figures_set(struct summary *summary, const struct profile_digest *digest);

/* Returns whether something kept the layer from a part of its work. */
bool layer_was_hindered(const struct summary_layer *layer);
bool wait_is_for_free_cpu(const struct summary_wait *wait);
/* Returns whether the samples miss a notable part of the run. */
bool profile_has_gap(const struct summary *summary);
/* In another's program, a function such as "read" adds nothing to the kind of wait. */
bool wait_has_telling_function(const struct summary_wait *wait);
