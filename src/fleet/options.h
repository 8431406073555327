/* Hands options to the programs in libexec, as JSON. options.def has their structs. */
#pragma once

#include "base/settings.h"

#include <stdio.h>

#define FIELDS "fleet/options.def"
#include "model/declare.h"

/* Replaces this process as libexec_exec does, and returns only if that fails. */
int options_exec(const char *program, const struct object_type *type, const void *options,
                 const struct settings *settings, const char *fix, struct error *err);
/* The started program calls this first. It initializes `options`, and `settings` unless that is NULL. */
void options_receive(int argc, char **argv, const struct object_type *type, void *options, struct settings *settings);
