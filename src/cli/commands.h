/* The list of commands. A command is one file, and one row in command_table. */
#pragma once

#include "command/command.h"

/* The table ends with NULL. */
extern const struct command *const command_table[];
extern const char help_overview_examples[];

const struct command *command_find(const char *name);
void help_print_overview(void);
