/* The optional programs in libexec/jobmeter, which hold the libraries that are too heavy for every start. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"

#include <jansson.h>

/* Looks beside the program in a build tree, and beside its bin/ once installed. Returns the path, or NULL if the
 * program is in neither place. */
char *libexec_find(const char *name);

/* A program that ends with this has written a whole message for the user. */
#define LIBEXEC_REFUSAL_STATUS 3

/* Runs a program that libexec_find gave, with `text` as its stdin and `out` as its stdout. `argument` may be NULL.
 * `fix` says what to install if its library is missing. */
int libexec_run(const char *program, const char *argument, const struct buffer *text, int out, const char *fix,
                struct error *err);

/* Replaces this process with that program, and hands it `options` and the settings that choose the sensors.
 * Returns only if it fails. `fix` says what to install. */
int libexec_exec(const char *name, const json_t *options, const struct settings *settings, const char *fix,
                 struct error *err);
/* A program that libexec_exec starts calls this first in main. Returns the options. `settings` may be NULL. */
json_t *libexec_begin(int argc, char **argv, struct settings *settings);
/* Prints the error, and returns the status to exit with. */
int libexec_fail(const struct error *err);
