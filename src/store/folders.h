/* Makes a run's folder, DIR/NAME/RUN_ID, and this node's file in it. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/settings.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define SUMMARY_FILE "summary.json"
#define REPORT_FILE "report.html"

/* This recording is held open, so that it can be written anew after the job has deleted it. */
struct held_recording {
    char *name;
    int fd;
};

/* These let a claim that was cut short, or that comes late, find the right folder. */
struct claim_identity {
    uint64_t token;      /* No other run or node has it. */
    double started_unix; /* This node began at this time, before any wait for a server. */
    bool is_late;        /* The job began before its folder was known. */
};

struct run_folder {
    char *destination; /* This is DIR/NAME/RUN_ID, by which users know the run. */
    char *path;        /* The files are here now: in the destination, or in its pending place. */
    char *name;
    char *id;        /* It has a suffix if the id that was asked for was taken. */
    char *recording; /* This is the path of this node's file. */
    int fd;          /* That file, or its spool, is open for reading and appending. */
    char *markers;   /* The nodes of one launch put their markers into this folder. It may be NULL. */
    ARRAY(struct held_recording) earlier_rounds;
    struct claim_identity claim_identity;
    bool is_spooled;   /* The descriptors are spools, and the files are copies of them. */
    bool is_unclaimed; /* The server was silent, so the folder has its name but is not made yet. */
    /* The run began in its pending place, so that the working folder stays empty for the job. */
    bool began_pending;
    bool has_gitignore; /* DIR had our .gitignore when the run began. */
    int untyped_parts;  /* So many of the destination's last parts must be no links. */
    /* The recorder has sent this, after another run took the first destination. Otherwise it is empty. */
    char new_destination[PATH_MAX];
};

/* The nodes of one launch find the same folder by this claim. */
struct folder_claim {
    uint64_t key;
    bool key_can_repeat;
    int launch_slots; /* If this is above 0, the folder has room for that many nodes. */
    int launch_slot;  /* This node takes that slot, or any if it is below 0. It is set to the one taken. */
};

struct folder_request {
    const char *output_dir, *name, *file_stem, *id;
    /* With a claim, the folder is that of the launch's other nodes, if they came first. */
    struct folder_claim *claim;
    int untyped_parts;
    bool wants_pending;
    bool may_be_cut_short; /* The caller may be killed at any step, and then makes a late claim. */
    struct claim_identity claim_identity;
};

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
