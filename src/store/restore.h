/* Writes a run's recordings anew from their descriptors, in its folder or in its pending place. This round's
 * descriptor then stands for the new file. */
#pragma once

#include "store/folders.h"

/* False if this round's file is gone. If an older copy has taken its place, that is brought up to date. */
bool restore_update(struct run_folder *folder);
/* Whether the files of all earlier rounds are there. */
bool restore_has_earlier_rounds(const struct run_folder *folder);
/* Puts every round in the pending place, where the job does not reach it. */
bool restore_to_pending(struct run_folder *folder);
/* Puts every round in the run's own folder, and clears the pending place. If another run has taken that folder, the
 * destination gets a suffix. */
int restore_to_destination(struct run_folder *folder, struct error *err);
/* Does that for the pending runs beside this one whose processes were all killed. */
void restore_abandoned_runs(const struct run_folder *beside);
