/* Starts TensorBoard so that only its owner can read it.
 *
 * TensorBoard has no login, and listens only on TCP, where any user can connect. So it answers only under a secret
 * path, which the proxy adds for the owner. */
#pragma once

#include "viewer/viewer.h"

struct tensorboard_files {
    char *record, *log;
    char *folder; /* This folder takes the files that hold the secret path. It must not exist yet. */
};

/* Adds the process and both ports to `record`, and saves it. */
int tensorboard_start(const char *log_path, const struct tensorboard_files *files, bool is_verbose,
                      struct server_record *record, struct error *err);
