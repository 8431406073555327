/* Goes through runs from the latest back, and reads no more of them than that takes. A run's folder was last changed
 * after the run began, so the folders' times tell which runs need not be opened yet. */
#pragma once

#include "store/runs.h"

struct unread_folder {
    char *path;
    double changed_unix;
};

/* Both arrays have the oldest first. */
struct newest_runs {
    struct found_runs read;
    ARRAY(struct unread_folder) unread;
    struct found_runs given;
};

/* Each folder may be DIR, DIR/NAME or a run itself. */
void newest_runs_open(struct newest_runs *runs, const struct name_list *folders);
/* Returns the folder of the next older run, which lasts until the runs are freed, or NULL. */
char *newest_runs_next(struct newest_runs *runs);
void newest_runs_free(struct newest_runs *runs);

/* Returns the folder of a name's latest run, or else `source` itself. The caller frees it. */
char *runs_path_of(const struct settings *settings, const char *source);
