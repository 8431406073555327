/* What the commands share that record a process which they have not started. */
#pragma once

#include "base/error.h"
#include "base/settings.h"

#include <stdbool.h>
#include <sys/types.h>

/* Gives its command line, or only `fallback`. Free it with command_free. */
char **attaching_command_of(pid_t pid, const char *fallback);
/* Returns whether Yama keeps the profile from a script until that names this process with PR_SET_PTRACER. A script
 * has one such name, so it must not give it needlessly: Open MPI uses it to let its ranks read each other. */
bool attaching_needs_ptracer(const struct settings *settings, pid_t script);
/* Goes on in a new process. Once the starter is reaped that is no descendant of the job, so no recording of the job is
 * charged for it. Unless `script` is 0, it calls group_signals_start. Unless `after_pid` is NULL, it prints a line
 * with the new pid and that text. */
int attaching_detach(const char *after_pid, pid_t script, struct error *err);
