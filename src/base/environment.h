/* Variables: this process's, and those that another started with. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

/* NULL if it is unset or empty. */
const char *environment_text(const char *name);
/* A variable that holds a whole number from 0 up and nothing else, or `fallback`. */
int environment_count(const char *name, int fallback);
/* Where jobmeter keeps what outlasts a command, by the XDG rules. The caller frees it. */
char *environment_state_folder(void);

bool environment_read(pid_t pid, struct buffer *variables);
/* NULL if it is not among them. */
const char *environment_find(const struct buffer *variables, const char *name);
/* Gives this process the other's values of these variables, or unsets them. `names` ends with NULL. */
void environment_adopt(const struct buffer *variables, const char *const *names);
