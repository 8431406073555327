/* Finds the runs that have been recorded. A pending run is found by the path that it will have. */
#pragma once

#include "base/file.h"
#include "base/settings.h"

/* So many levels lead from DIR down to DIR/NAME/RUN_ID. */
#define RUN_LEVELS 2

struct found_run {
    char *path;
    char *directory; /* The run was started in this folder. */
    double started_unix;
    bool has_recording; /* Otherwise only its summary was kept. */
};

struct found_runs {
    struct found_run *items;
    size_t count, capacity;
};

/* Returns whether it is a folder, or will be one once a pending run arrives. */
bool runs_folder_exists(const char *folder);
/* Returns whether the folder itself has a recording, or else a summary and no run beneath it. */
bool runs_folder_is_run(const char *folder);
/* Joins the two with one slash. The caller frees the result. */
char *runs_child_of(const char *folder, const char *name);
/* Adds the folders of the runs at most `levels` beneath `folder`, and opens no file. `with_summaries` adds those of
 * which only the summary was kept. A folder that cannot be read gets a warning, once. */
void runs_list(struct name_list *folders, const char *folder, int levels, bool with_summaries);
/* Adds the runs in a folder, which may be DIR, DIR/NAME or a run itself, and sorts them all, oldest first. */
void runs_find(struct found_runs *runs, const char *folder);
/* Adds those at most `levels` beneath the folder, without pending ones, and leaves the sorting to runs_sort. */
void runs_add(struct found_runs *runs, const char *folder, int levels);
void runs_sort(struct found_runs *runs);
/*
 * Adds the runs in the output folder and, if that is the default, those that fell back to the temporary folder from
 * here.
 */
void runs_find_by_settings(struct found_runs *runs, const struct settings *settings);

/* If `source` is a job's NAME or NAME/RUN_ID, adds its folders in those places, and returns true. A name goes before
 * a file or folder that is called the same, since a job is often named after one; ./NAME and NAME/ are paths. */
bool runs_folders_named(struct name_list *folders, const struct settings *settings, const char *source);
/* Does as runs_find for a name's runs, or else for those in the folder `source`. Returns false if it is neither. */
bool runs_find_source(struct found_runs *runs, const struct settings *settings, const char *source);
void runs_free(struct found_runs *runs);
