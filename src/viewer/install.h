/* The tensorboard program for local viewers: jobmeter's private one if it was installed, or else the one on PATH. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Returns the program's absolute path, which the caller frees, or NULL. */
char *tensorboard_find(struct error *err);
/* Puts TensorBoard and XProf into the private virtualenv, unless they are there. */
int tensorboard_install(bool is_verbose, struct error *err);
