/* What jobmeter keeps between commands, under XDG_STATE_HOME. */
#pragma once

#include "base/error.h"

/* The caller frees it. */
char *state_path(const char *format, ...) PRINTF_LIKE(1);
/* Makes the folder, for this user alone, and waits for its lock. Closing the descriptor, or a crash, releases it. */
int state_lock(const char *folder, struct error *err);
int state_write(const char *path, const char *text, struct error *err);
