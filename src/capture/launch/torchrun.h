/* "jobmeter run -- torchrun ..." on each node: torchrun's own options say which nodes belong together. */
#pragma once

#include "capture/launch/launch.h"

struct master_name {
    char text[256];
};

/* Returns false unless the command is torchrun for several nodes. */
bool torchrun_read(struct launch *launch, char *const *command);
/* Returns the master's address as the other nodes would give it, even where this node calls it localhost. */
struct master_name torchrun_master(const char *address);
