/* Makes the folder of a run before its job starts, and keeps track of where it is. */
#pragma once

#include "capture/plan.h"

/* Makes the folder, named after the command unless a name is set, or goes on in the last round's; and opens a recording
 * in it. A rank that finds its node's recorder started joins that instead. `job` has not started. */
int recording_prepare(struct plan *plan, const struct job *job, const char *file_stem, struct error *err);
/* Brings the plan's folder up to date after a round, in which the recorder may have moved the run. */
void recording_find_folder(const struct plan *plan);
/* Returns whether the run waits for a silent file server, so that reading its folder would hang. */
bool recording_is_out_of_reach(const struct plan *plan);
