/* The programs that only start work somewhere else, where it cannot be seen from here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct remote_launcher {
    const char *programs;    /* Words with a blank on each side, as in the lists below. */
    const char *subcommands; /* NULL if it has none. */
    const char *place;
    const char *switches;      /* Options without a value. Any other takes the next word. */
    const char *double_takers; /* Options with two values. */
    int operands;              /* Words between the options and the command; -1 if it takes a script. */
    bool is_mpi;               /* Its options can be long with one dash, and it may well stay on this host. */
};

/* Whether some use of this program starts work elsewhere. */
bool remote_launcher_is_named(const char *program);
/* Returns the launcher that a command runs, or NULL. `launched` gets the position of the command that it starts. */
const struct remote_launcher *remote_launcher_of(char *const *words, size_t *launched);
/* Returns why the totals are partial. The caller frees it. */
char *remote_launcher_reason(const struct remote_launcher *launcher, const char *program);
