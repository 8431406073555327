/* Translates xprofiler's flags into those of the viewer command. */
#pragma once

#include "base/file.h"
#include "command/command.h"

/* Rewrites the words that follow the subcommand's name. */
int xprofiler_translate(const struct command *subcommand, struct name_list *words, struct error *err);
/* Prints the part of the help that names xprofiler's own flags. */
void xprofiler_print_flags(void);
