/* What the commands that record share: the run's folder, and the reports at the end. */
#pragma once

#include "capture/plan.h"

/* Makes the folder and its first recording, named after `command` unless a name is set. */
int recording_prepare(struct run_folder *folder, const struct settings *settings, char *const *command,
                      const char *file_stem, struct error *err);
/* For a plan's `conclude`. */
void recording_conclude(const struct plan *plan, const struct job *job, const struct run *run, struct buffer *text);
