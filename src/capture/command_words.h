/* Reads a command line as a person would, to name the job and to see what it starts. A command ends with NULL. */
#pragma once

#include "base/shell.h"

#include <stddef.h>

/* Returns the position of the real program, after any such as env, nice or timeout. */
size_t command_skip_wrappers(char *const *command);
bool command_is_shell(const char *program);
/* Returns the SCRIPT of "sh -c SCRIPT", or NULL. */
const char *command_shell_script(char *const *command);
/* Splits the next simple command of a script into words, and moves past it. Expands nothing. */
char **command_split_next(const char **script);
/*
 * Returns the script or program that an interpreter or launcher runs, or else the command's own program, fit to be a
 * folder's name, and with no secret in it. The caller frees it.
 */
char *command_default_name(char *const *command);

char **command_copy(char *const *command);
/* Returns a copy with its secrets masked. */
char **command_masked(char *const *command);
void command_free(char **command);
