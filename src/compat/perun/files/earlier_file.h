/* What lies where one of perun's files is to go. Its name comes from a folder's settings or from the file that is being
 * exported, and not from the user, so it may be that of any file. */
#pragma once

#include "base/error.h"
#include "compat/perun/files/tree.h"

/* Refuses a plain file that lacks this text near its start. */
int perun_check_earlier_file(const char *path, const char *signature, struct error *err);
/* Says whether the file at `path` holds a run that `app` does not. */
bool perun_file_has_other_runs(const char *path, const struct perun_node *app);
/* Says whether `run` is among the first `count` runs of `app`, where its id may have got a suffix. */
bool perun_has_run(const struct perun_node *app, size_t count, const struct perun_node *run);
/* Returns the first of NAME.END, NAME.1.END, NAME.2.END and so on that is free. The caller frees it. */
char *perun_free_path(const char *path);
/* Renames a file to such a name. */
int perun_set_file_aside(const char *path, struct error *err);
