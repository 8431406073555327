/* The environment of this process, and the one that another process started with. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

/* Returns NULL if the variable is unset or empty. */
const char *environment_text(const char *name);
/* Returns the variable's value if that is a whole number from 0 up and nothing else, and otherwise `fallback`. */
int environment_count(const char *name, int fallback);
/* Returns the folder where jobmeter keeps what outlasts a command, by the XDG rules. The caller frees it. */
char *environment_state_folder(void);

bool environment_read(pid_t pid, struct buffer *variables);
/* Returns the value of `name`, or NULL if it is not among the variables. */
const char *environment_find(const struct buffer *variables, const char *name);
/* Gives this process the other's values of these variables, or unsets them. `names` ends with NULL. */
void environment_adopt(const struct buffer *variables, const char *const *names);
