/* Takes turns at replacing a file, among processes and hosts, with nothing but atomic renames.
 * Locks would not do: NFS and Lustre are often mounted without them, or with locks that hold on one host only.
 *
 * Whoever has the turn has its draft in the folder .NAME.lock, and ends the turn by renaming the draft to the file.
 * The turn of a dead or stalled writer is ended by taking its draft away. If it wakes, its rename fails and it starts
 * again, so it can never replace a file that it has not read. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>

struct turn {
    char *path; /* Of the file. A link there is replaced, and not followed. */
    int fd;     /* The draft. It starts empty. */
    char *lock, *draft;
    int stop;
    bool has_heart;
    pthread_t heart;
};

/* Call turn_end after a failure too. */
int turn_take(struct turn *turn, const char *path, struct error *err);
int turn_copy_file_to_draft(struct turn *turn, struct error *err);
/* Syncs the draft, and makes it the file. */
int turn_commit(struct turn *turn, struct error *err);
/* Whether another writer took the turn away. A failure may come of that, and the work should be done again. */
bool turn_was_lost(const struct turn *turn);
void turn_end(struct turn *turn);
