/* Reads recordings into the model. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "model/run.h"

#define RECORDING_SUFFIX ".jmr"

/* Adds one node. `tail` is what could not be written to the file, or NULL; with a tail, `path` may be NULL. */
int load_recording(struct run *run, const char *path, const struct buffer *tail, struct error *err);
/* Adds a node that starts a few minutes before the recording's end, with its counters at 0. Its cost does not grow with
 * the run. Returns 1, or 0 if those minutes are the whole run, or -1. */
int load_last_minutes(struct run *run, const char *path, struct error *err);
/* Reads only the profile, into one that is empty. */
int load_profile(struct profile *profile, const char *path, struct error *err);
/* A command that shows nothing of a profile calls this first. No node then gets one, which saves most of the time. */
void load_skip_profiles(void);
/* Where the nodes are rounds, leaves those of one round, and moves the rest to `other_rounds`. */
void run_set_other_rounds_aside(struct run *run);
/* Adds a node for each recording in a run's folder. One that cannot be read is a warning, unless it is the only one. */
int load_run_folder(struct run *run, const char *folder, struct error *err);

/* A visitor sees each node once, so that the node can give up its series before many more are read. */
struct node_visitor {
    /* This runs on any thread. The run's first node has been joined before any other is examined. */
    void *(*examine)(void *context, struct node *node);
    /* This gets one node at a time, in the order of the files. */
    void (*join)(void *context, const struct node *node, void *examined);
    void *context;
};

/* Appends the paths of a folder's recordings. It is an error if there are none. */
int list_recordings(struct name_list *paths, const char *folder, struct error *err);
/*
 * Adds a node for each path, on all cores. One that cannot be read is a warning, unless none can. `visitor` may be
 * NULL.
 */
int load_recordings(struct run *run, const struct name_list *paths, const struct node_visitor *visitor,
                    struct error *err);
