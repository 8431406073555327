/* The description of a run's folder, and of a request for one. store/folders.h has their functions. */
#pragma once

#include "base/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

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
