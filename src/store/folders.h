/* Makes a run's folder, DIR/NAME/RUN_ID, and this node's file in it. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/settings.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define SUMMARY_FILE "summary.json"
#define REPORT_FILE "report.html"

/* A recording that is held open, so that it can be written anew after the job has deleted it. */
struct held_recording {
    char *name;
    int fd;
};

struct run_folder {
    char *destination; /* DIR/NAME/RUN_ID, by which users know the run. */
    char *path;        /* Where its files are now: that, or its pending place. */
    char *name;
    char *id;        /* With a suffix, if the one asked for was taken. */
    char *recording; /* The path of this node's file. */
    int fd;          /* That file, open for reading and appending. */
    char *markers;   /* The folder in which the nodes of one launch leave word for each other, or NULL. */
    ARRAY(struct held_recording) earlier_rounds;
    bool began_pending;             /* So that the working folder stays empty for the job. */
    bool has_gitignore;             /* DIR had ours when the run began. */
    int untyped_parts;              /* So many of the destination's last parts must be no links. */
    char new_destination[PATH_MAX]; /* As the recorder has told it, after another run took the first. Or empty. */
};

/* How the nodes of one launch find the same folder. */
struct folder_claim {
    uint64_t key;
    bool key_can_repeat;
    int seats; /* If above 0, the folder has room for that many nodes, */
    int seat;  /* and this one takes that seat, or any if it is below 0. It is set to the one taken. */
};

struct folder_request {
    const char *output_dir, *name, *file_stem;
    const char *id;             /* NULL gives the date and time. */
    struct folder_claim *claim; /* With one, the folder is that of the launch's other nodes, if they came first. */
    int untyped_parts;
    bool wants_pending;
};

/* Makes a new folder and this node's empty recording in it. */
int run_folder_create(struct run_folder *folder, const struct folder_request *request, struct error *err);
/* Names a folder and a recording that another rank has made. Neither is opened. */
void run_folder_adopt(struct run_folder *folder, const char *destination, const char *file_stem, uint64_t key);
/* Opens the file that now has the recording's name, if there is one. The descriptor keeps its number. */
bool run_folder_open_recording(struct run_folder *folder);
/* Moves on to another empty recording, for the next round. */
int run_folder_add_recording(struct run_folder *folder, const char *file_stem, struct error *err);
/* Makes the folder above `destination`, with the .gitignore that DIR had, or gets when it is new. */
int run_folder_create_parent(const struct run_folder *folder, const char *destination, struct error *err);

/* Returns the DIR of DIR/NAME/RUN_ID. The caller frees it. */
char *run_folder_output_dir(const char *destination);
bool run_folder_is_pending(const struct run_folder *folder);
/* Notes that the files are now at `path`. */
void run_folder_set_path(struct run_folder *folder, const char *path);
/* Finds the files again, after another process may have moved them. */
void run_folder_locate(struct run_folder *folder);

/* For a run that never started. */
void run_folder_remove(struct run_folder *folder);
void run_folder_free(struct run_folder *folder);
