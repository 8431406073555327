/* What the subcommands of viewer do. xprofiler's command line leads here too. */
#pragma once

#include "command/command.h"
#include "viewer/search.h"

/* This holds what a subcommand's flags ask for. */
struct viewer_call {
    const struct invocation *invocation;
    struct viewer_options options;
    struct viewer_search search;
};

/* Reads the flags that the subcommands share, and gives `action`'s exit status. */
int viewer_call_run(const struct invocation *invocation, int (*action)(struct viewer_call *call));
/* Prints names, JSON or a table, as the flags ask. */
void viewer_call_print(const struct viewer_call *call, const struct viewers *viewers);

int viewer_create(struct invocation *invocation);
int viewer_list(struct invocation *invocation);
int viewer_connect(struct invocation *invocation);
int viewer_delete(struct invocation *invocation);
