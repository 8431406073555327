/* For a recording that a script starts from inside. The script may catch a Ctrl-C, save its work and leave the block as
 * if it were done. Its handlers are its own, so a witness stays in its process group to see the signal. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call before leaving the script's process group. */
void group_signals_start(void);
/* Whether a signal has asked the group to end, since the start or the last call. False if nothing was started. */
bool group_signals_asked_to_end(pid_t script);
void group_signals_stop(void);
