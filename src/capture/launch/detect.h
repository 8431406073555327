/* Finds the launch that this process belongs to. */
#pragma once

#include "base/settings.h"
#include "capture/launch/launch.h"

/* Reads the launcher's variables, the settings and a torchrun `command`. If none tells of a launch, it has one rank. */
int launch_detect(struct launch *launch, const struct settings *settings, char *const *command, bool asks_launcher,
                  struct error *err);
