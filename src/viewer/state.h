/* The files that jobmeter keeps between commands, under XDG_STATE_HOME. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define STATE_ADVICE "XDG_STATE_HOME can name another place for jobmeter's state."

/* The caller frees the result. */
char *state_path(const char *format, ...) PRINTF_LIKE(1);
/* Makes the folder, for this user alone, and waits for its lock. Closing the descriptor, or a crash, releases it. */
int state_lock(const char *folder, struct error *err);
/* The file is for this user alone. */
int state_write(const char *path, const char *text, struct error *err);
/* Returns whether the folder is this user's, and closed to all others. */
bool state_folder_is_private(const char *folder);
/* Removes a file, or a folder with all that is in it. One that is missing is no error. */
int state_remove(const char *path, struct error *err);
