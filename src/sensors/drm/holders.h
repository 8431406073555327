/* The processes that hold a card's device files open. Other users' processes show theirs only to root. */
#pragma once

#include "sensors/drm/card.h"
#include "sensors/drm/fdinfo.h"

/* Importing a framework opens every GPU, and puts a few pages on each. */
#define MIN_BYTES_IN_USE 4194304.0

struct card_descriptor {
    int fd;
    struct card *card;
    bool listed;
    /* The rest belongs to clients.c. */
    struct fdinfo info;
    double read_at; /* It is 0 before the first reading. */
    bool has_info, in_use;
};

struct holder {
    pid_t pid;
    enum owner owner;
    int rank;
    bool knows_owner;
    bool uses_kfd;           /* Work that ROCm submits through /dev/kfd counts no engine time. */
    int64_t cpu_nanoseconds; /* This was its CPU time when its descriptors were last searched. */
    ARRAY(struct card_descriptor) descriptors;
};

struct holders {
    ARRAY(struct holder) all; /* It holds every process, by falling pid. */
    double job_due, others_due;
};

/* Searches as often as its cost allows. Processes outside the job matter only while a card is visible. */
void holders_update(struct holders *holders, const struct cards *cards, const struct sensing *sensing);
/* Returns the card to which a descriptor leads now, or NULL. */
struct card *holder_card_of_descriptor(struct holder *holder, int fd, const struct cards *cards, const char *procfs);
void holders_free(struct holders *holders);
