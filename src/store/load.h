/* Reads recordings into the model. */
#pragma once

#include "base/buffer.h"
#include "model/run.h"

#define RECORDING_SUFFIX ".jmr"

/* Adds one node. `tail` is what could not be written to the file, or NULL; with a tail, `path` may be NULL. */
int load_recording(struct run *run, const char *path, const struct buffer *tail, struct error *err);
/* Where the nodes are rounds, leaves those of one round, and moves the rest to `other_rounds`. */
void run_set_other_rounds_aside(struct run *run);
/* Adds a node for each recording in a run's folder. One that cannot be read is a warning, unless it is the only one. */
int load_run_folder(struct run *run, const char *folder, struct error *err);
