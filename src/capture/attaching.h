/* What the commands share that record a process which they have not started. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Gives its command line, or only `fallback`. Free it with command_free. */
char **attaching_command_of(pid_t pid, const char *fallback);
/* Goes on in a new process. Once the starter is reaped that is no descendant of the job, so no recording of the job is
 * charged for it. Unless `script` is 0, it calls group_signals_start. */
int attaching_detach(bool prints_pid, pid_t script, struct error *err);
