/* Recognises commands that only start work somewhere else, where it cannot be seen from here. */
#pragma once

#include <stdbool.h>

/* The caller frees both strings. */
struct remote_command {
    char *reason;
    char *advice; /* It includes a command line that works, with secrets masked. */
};

bool remote_command_detect(char *const *command, const char *host, struct remote_command *remote);
