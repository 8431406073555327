/* What each launcher tells its ranks, and which of them started this process. */
#pragma once

#include "capture/launch/launch.h"

/* Returns false if no launcher has started this process. */
bool launcher_read(struct launch *launch, bool has_run_id);
/* Returns the rank that a launcher gave another process, or -1. */
int launcher_rank_of_process(pid_t pid);
/* Returns the variable by which a launcher that jobmeter does not know has numbered this process, or NULL. */
const char *launcher_unknown_rank_variable(void);
