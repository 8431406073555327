/* Keeps a run's recordings where "jobmeter report" finds them, whatever the job does to the folder, and out of the
 * job's way: they wait in their pending place while the job deletes the folder or needs it empty. */
#pragma once

#include "model/job.h"
#include "store/folders.h"

#include <poll.h>

struct folder_watch {
    struct run_folder *folder;
    bool is_away;       /* The recordings are not in the run's own folder. */
    bool was_deleted;   /* They were there, and then were gone. */
    bool was_moved;     /* They went somewhere, so the job may bring them back. */
    bool lacks_room;    /* Writing to the pending place has failed. */
    bool is_behind;     /* The spool has grown since it was last copied. */
    double check_pause; /* Checks are at least this far apart, unless the kernel reports a change. */
    double last_check, next_return, return_pause;
    int signals, watched; /* These receive the kernel's notice that a file has left the folder. Either may be -1. */
    int listed[2];        /* These receive the kernel's notice that a folder above a spooled run is being read. */
    double held_since;    /* Copying has given way to the job since then. It is 0 otherwise. */
};

void folder_watch_open(struct folder_watch *watch, struct run_folder *folder);
/* Returns a descriptor that is readable when the folder needs a check. */
struct pollfd folder_watch_descriptor(const struct folder_watch *watch);
/* Call this whenever the recorder wakes. Returns when it is next due. */
double folder_watch_work(struct folder_watch *watch, const struct job *job, bool is_readable);
/* Call this after writing to a spool. The next check copies that, at once if it is urgent. */
void folder_watch_note_growth(struct folder_watch *watch, bool is_urgent);
/* Call this after a write has failed. */
void folder_watch_note_lack_of_room(struct folder_watch *watch);
/*
 * Call this once the job has ended. After the last round the run goes to its own folder, or else the error says why
 * not.
 */
int folder_watch_finish(struct folder_watch *watch, const struct job *job, bool is_last_round, struct error *err);
