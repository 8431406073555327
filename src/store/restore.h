/* Writes a run's recordings anew from their descriptors, in its folder or in its pending place. This round's
 * descriptor then stands for the new file, unless it is a spool. */
#pragma once

#include "store/folders.h"

/*
 * Returns false if this round's file is gone. If it is a copy of a spool, or an older copy, it is brought up to date.
 */
bool restore_update(struct run_folder *folder);
/* Makes the files of a spooled run that are not there yet, and brings the others up to date. */
bool restore_deliver(const struct run_folder *folder);
/* Copies a spooled run to its pending place in the temporary folder, and asks no server. Returns that place, to be
 * freed, or NULL. */
char *restore_keep_locally(const struct run_folder *folder);
/* Removes that copy, unless the run has come to stay there. */
void restore_drop_local_copy(const struct run_folder *folder, const char *place);
/* Returns whether the files of all earlier rounds are there. */
bool restore_has_earlier_rounds(const struct run_folder *folder);
/* Puts every round in the pending place, where the job does not reach it. */
bool restore_to_pending(struct run_folder *folder);
/* Puts every round in the run's own folder, and clears the pending place. If another run has taken that folder, the
 * destination gets a suffix. */
int restore_to_destination(struct run_folder *folder, struct error *err);
/* Restores the pending runs beside this one whose processes were all killed. */
void restore_abandoned_runs(const struct run_folder *beside);
