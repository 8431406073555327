/* The programs that only start work somewhere else, where it cannot be seen from here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct remote_launcher {
    const char *programs;    /* Each word has a blank on each side, as in the lists below. */
    const char *subcommands; /* It is NULL if the launcher has none. */
    const char *place;
    const char *switches;      /* These options have no value. Any other takes the next word. */
    const char *double_takers; /* These options have two values. */
    int operands;              /* So many words come between the options and the command. It is -1 for a script. */
    bool is_mpi;               /* Its options can be long with one dash, and it may well stay on this host. */
};

/* Returns whether some use of this program starts work elsewhere. */
bool remote_launcher_is_named(const char *program);
/* Returns the launcher that a command runs, or NULL. `launched` gets the position of the command that it starts. */
const struct remote_launcher *remote_launcher_of(char *const *words, size_t *launched);
/* Returns why the totals are partial. The caller frees it. */
char *remote_launcher_reason(const struct remote_launcher *launcher, const char *program);
