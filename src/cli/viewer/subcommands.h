/* The subcommands of viewer, and the way from a command line to one of them. */
#pragma once

#include "base/file.h"
#include "command/command.h"

/* This describes a command line that leads to the subcommands. */
struct viewer_dialect {
    const struct command *command;
    /* Rewrites the words after the subcommand's name. It may be NULL. */
    int (*translate)(const struct command *subcommand, struct name_list *words, struct error *err);
    void (*print_more_help)(void);
};

/* Ends with NULL. */
extern const struct command *const viewer_subcommands[];

const struct command *viewer_subcommand(size_t index);
/* `argv[0]` is the command's name. */
int viewer_dispatch(const struct viewer_dialect *dialect, int argc, char **argv);
