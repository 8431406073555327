/* Reads any of perun's files into its tree, in the form of perun 1.0. */
#pragma once

#include "compat/perun/files/hdf5.h"

/* Knows a file by its first bytes, or else by a name that only perun's files have. */
bool perun_owns_file(const char *path);
bool perun_holds_several_runs(const char *path);
/* Free `app` after a failure too. */
int perun_load(struct perun_node *app, const char *path, struct perun_selection selection, struct error *err);
/* Returns the run with that id, or with NULL the latest. The error lists the ids. */
struct perun_node *perun_require_run(const struct perun_node *app, const char *id, const char *path, struct error *err);
