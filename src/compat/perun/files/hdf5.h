/* perun's HDF5, through the program that holds the library. */
#pragma once

#include "base/error.h"
#include "compat/perun/files/tree.h"

/* A selection says how much of a file is needed. Every run comes at least with its rounds' figures. */
struct perun_selection {
    enum {
        PERUN_OUTLINE,
        PERUN_ONE_RUN,
        PERUN_EVERY_RUN,
    } depth;
    const char *run_id; /* It names the one run, and is NULL for the latest. */
};

/* Free `app` after a failure too. */
int perun_hdf5_read(struct perun_node *app, const char *path, struct perun_selection selection, struct error *err);
int perun_hdf5_write(const struct perun_node *app, int fd, struct error *err);
/* `fd` is an HDF5 file with all of the runs of `app` but the last, which this adds. The others stay as they are. */
int perun_hdf5_extend(const struct perun_node *app, int fd, struct error *err);
