/* What an open descriptor stands for. Only its link in /proc is read, and never the file itself. */
#pragma once

#include "profile/waits/query.h"

#define DELETED_SUFFIX " (deleted)"
#define LINK_SIZE WAIT_TARGET_SIZE

/* When a thread waits for several descriptors at once, the one whose interest comes last here is named. */
enum interest {
    INTEREST_NONE,
    INTEREST_WAKE_UP, /* It is an eventfd, or a pipe of which no other process has an end. */
    INTEREST_OTHER,
    INTEREST_TIMER,
    INTEREST_LISTENER,
    INTEREST_TERMINAL,
    INTEREST_QUEUE, /* It is a pipe of which this process has both ends, and others have one too. */
    INTEREST_CHILD,
    INTEREST_PIPE,
    INTEREST_CONNECTION,
    INTEREST_GPU,
};

struct descriptor {
    int fd;
    char link[LINK_SIZE];
};

/* A FIFO passes for a file here. */
bool link_is_file(const char *link);
bool descriptor_read(pid_t tid, int fd, struct descriptor *descriptor);
/* Returns a number that all descriptors of one pipe, socket or path share, or 0 for devices and the like. A socket's
 * is its inode. */
uint64_t descriptor_key(const char *link);
/* Describes a wait for what has this path or link, which is storage unless it is a device or the like. */
enum interest describe_by_name(struct query *query, const char *name, struct wait *wait);
