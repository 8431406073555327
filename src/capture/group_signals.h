/*
 * Signal detection for a recording that a script starts from inside. The script may catch a Ctrl-C, save its work and
 * leave the block as if it were done. Its handlers are its own, so a signal monitor stays in its process group to see
 * the signal.
 */
#pragma once

#include "model/job.h"

/* This holds a line from the script, with the signals that it has handled. */
#define OUTCOME_LINE_SIZE 4096

/* Call this before leaving the script's process group. */
void group_signals_start(pid_t script);
/*
 * Returns whether signals since the start or the last call have cut the job short. `handled` has "NUMBER SENDER
 * NANOSECONDS" for each that the script says it has handled, which covers those that were sent to its pid alone.
 */
bool group_signals_asked_to_end(const struct job *job, const char *handled);
void group_signals_stop(void);
