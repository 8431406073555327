/* Makes a run's folder, DIR/NAME/RUN_ID, and this node's file in it. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/settings.h"
#include "store/run_folder.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define SUMMARY_FILE "summary.json"
#define LARGEST_SUMMARY_BYTES (256 << 20)
#define REPORT_FILE "report.html"

/* Makes a new folder and this node's empty recording in it. On NFS it makes no recording, and sets `is_spooled`. */
int run_folder_create(struct run_folder *folder, const struct folder_request *request, struct error *err);
/* Returns the date and time. */
struct time_text run_folder_default_id(void);
/* Returns DIR/NAME/RUN_ID as it is asked for. The caller frees it. */
char *run_folder_wanted(const struct folder_request *request);
/* Returns the name that a run tries at that attempt, from 1. The caller frees it. */
char *run_folder_with_suffix(const char *wanted, int attempt);
/* Takes on the folder in which an earlier recorder has put this run's recording, if there is one. */
bool run_folder_find_claimed(struct run_folder *folder);
/* Call this once the folder has a recording, which then shows whose it is. */
void run_folder_drop_owner_link(const struct run_folder *folder);
/* Names a folder and a recording, and touches neither. `key` is the launch's, or 0. */
void run_folder_name(struct run_folder *folder, const char *destination, const char *file_stem, uint64_t key);
/* Names a folder and a recording that another rank has made. `spool` is the recording's, or -1. */
void run_folder_adopt(struct run_folder *folder, const char *destination, const char *file_stem, uint64_t key,
                      int spool);
/* These two leave the descriptors and the earlier rounds alone. */
void run_folder_copy_names(struct run_folder *to, const struct run_folder *from);
void run_folder_free_names(struct run_folder *folder);
/* Opens the file that now has the recording's name, if there is one. The descriptor keeps its number. A spool stays. */
bool run_folder_open_recording(struct run_folder *folder);
/* Moves on to another empty recording, for the next round. */
int run_folder_add_recording(struct run_folder *folder, const char *file_stem, struct error *err);
/* Makes the folder above `destination`, with the .gitignore that DIR had, or gets when it is new. */
int run_folder_create_parent(const struct run_folder *folder, const char *destination, struct error *err);

/* The recordings are each earlier round's, and then this one's, unless it could not start. */
size_t run_folder_recording_count(const struct run_folder *folder);
struct held_recording run_folder_recording_at(const struct run_folder *folder, size_t index);
/* Returns whether `place` has the first of them, or a copy of it. */
bool run_folder_has_copy_in(const struct run_folder *folder, const char *place);
/* Returns the folder that has such a copy, among `wanted` and its suffixes, or NULL. The caller frees it. */
char *run_folder_find_copy(const struct run_folder *folder, const char *wanted);

/* Returns the DIR of DIR/NAME/RUN_ID. The caller frees it. */
char *run_folder_output_dir(const char *destination);
bool run_folder_is_pending(const struct run_folder *folder);
/* Notes that the files are now at `path`. */
void run_folder_set_path(struct run_folder *folder, const char *path);
/* Takes on the destination that the recorder has told, and touches no file. */
void run_folder_follow_recorder(struct run_folder *folder);
/* Finds the files again, after another process may have moved them. */
void run_folder_locate(struct run_folder *folder);

/* Removes the files of a run that never started. */
void run_folder_remove(struct run_folder *folder);
void run_folder_free(struct run_folder *folder);
