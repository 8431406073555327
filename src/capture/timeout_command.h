/* "timeout --preserve-status" signals its child and not us, and then exits with the child's 0. */
#pragma once

#include "capture/reaper.h"

/*
 * Returns whether the command was timeout(1), and exited with 0 although its time ran out. Call it once the job is
 * reaped.
 */
bool timeout_command_expired(char *const *command, const struct job *job, const struct reaper *reaper);
