/* A file that appears whole or not at all, or stdout. */
#pragma once

#include "base/error.h"

#include <stdio.h>

struct output {
    FILE *stream;
    const char *path;
    char *target; /* The draft gets this name at the end. */
    char *draft;  /* It is NULL for a device, a pipe or a descriptor, which are written in place. */
};

/* Opens a path that jobmeter chose. A link or a pipe at that name is replaced, and never written through. A file that
 * is replaced keeps its permissions. NULL and "-" are stdout. */
int output_open(struct output *output, const char *path, struct error *err);
/* Opens a path that the user typed, which may be a link, a pipe or a device. A descriptor such as /dev/stdout is
 * written to as it stands, so a file behind it is not emptied. */
int output_open_typed(struct output *output, const char *path, struct error *err);
/* Reports any write that failed. */
int output_finish(struct output *output, struct error *err);
void output_abandon(struct output *output);

/* These open, write and finish, for a text that is already whole. */
int output_save(const char *path, const char *text, struct error *err);
int output_save_typed(const char *path, const char *text, struct error *err);
