/* Takes turns at replacing a file, among processes and hosts, with nothing but atomic renames.
 * File locks would not do: NFS and Lustre are often mounted without them, or with locks that hold on one host only.
 *
 * The holder has its draft in the folder .NAME.lock, and releases the lock by renaming the draft to the file.
 * The lock of a dead or stalled writer is broken by taking its draft away. If it wakes, its rename fails and it starts
 * again, so it can never replace a file that it has not read. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>

struct rename_lock {
    char *path; /* A link at this path is replaced, and not followed. */
    int fd;     /* The draft is open here, and starts empty. */
    char *folder, *draft;
    int stop;
    bool has_heartbeat;
    pthread_t heartbeat;
};

/* Call rename_lock_release after a failure too. */
int rename_lock_acquire(struct rename_lock *lock, const char *path, struct error *err);
int rename_lock_copy_file_to_draft(struct rename_lock *lock, struct error *err);
/* Syncs the draft, and makes it the file. */
int rename_lock_commit(struct rename_lock *lock, struct error *err);
/* Says whether another writer broke the lock. A failure may come of that, and the work should be done again. */
bool rename_lock_was_lost(const struct rename_lock *lock);
void rename_lock_release(struct rename_lock *lock);
