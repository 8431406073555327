/* Cray PALS has no variable for the size of a launch, but describes it in a file on each node. */
#pragma once

#include "capture/launch/launch.h"

void pals_read(struct launch *launch);
