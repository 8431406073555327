/*
 * The test of which recordings belong together. Without a shared file system a launch has a folder on each node, and
 * users copy those side by side, or into each other.
 */
#pragma once

#include "base/file.h"
#include "model/run.h"

/* Returns a text that is equal for the `run` records of one run. The caller frees it. */
char *copies_identity(const struct run_record *about);
/*
 * Returns a text that is equal for the folders of one launch, or NULL if the folder holds a lone job or nothing. The
 * caller frees it.
 */
char *copies_launch_in(const char *folder);

enum copies_verdict {
    COPIES_OF_ONE_RUN,
    COPIES_OF_SEVERAL_RUNS,
    COPIES_REPEAT_A_JOB, /* A lone job is named twice. */
};

/*
 * Reads the start of each recording. Of several copies of one node's recording, it leaves the longest in `paths`.
 * Unless they are of one run, the error names two that do not fit.
 */
enum copies_verdict copies_sort_out(struct name_list *paths, struct error *err);
/* Refuses a host, or a launch's rank, that is there twice. That shows only once the recordings are read. */
int copies_check_nodes(const struct run *run, struct error *err);
