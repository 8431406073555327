/* Lists the stacks of a living process and its descendants. */
#pragma once

#include "base/settings.h"
#include "report/stacks/listing.h"

/* Samples them for about a second, and writes no file. Where the kernel refuses a layer that a recording of the process
 * has, that recording is used instead. */
int stacks_of_process(struct stack_lister *lister, pid_t pid, const struct settings *settings, struct error *err);
