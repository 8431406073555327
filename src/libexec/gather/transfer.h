/* One rank hands the recordings of its folder to rank 0, a piece at a time. */
#pragma once

#include "base/file.h"

#define IDENTITY_SIZE 768

struct collection {
    const char *folder;
    const char *token;            /* It makes the names of temporary files unique. */
    char identity[IDENTITY_SIZE]; /* This is the run's identity, from the first recording that tells it. */
    int copied, present, refused;
    double bytes;
};

/* The list is empty if the folder is missing. */
struct name_list recordings_in(const char *folder);

void collection_begin(struct collection *collection);
/* These two go together. Rank 0 prints why any file is not taken. */
void transfer_send(const char *folder, const struct name_list *names);
void transfer_receive(struct collection *collection, int rank);
