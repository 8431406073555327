/* Which processes have a pipe, a socket or a file open. */
#pragma once

#include "profile/waits/descriptor_links.h"

#define MAX_OPENINGS 64

/* This is one descriptor of one process. */
struct opening {
    pid_t pid;
    int fd;
    bool can_read, can_write;
};

struct openings {
    struct opening items[MAX_OPENINGS];
    size_t count;
};

/*
 * Adds the job's descriptors that have this key, those of the thread's closest relatives first. Tables that were read
 * after `since` are not read again. Returns false if the budget ran out before those relatives were searched.
 */
bool descriptor_tables_search_job(struct query *query, uint64_t key, double since, struct openings *openings);
/* Does the same for a process outside the job, of which nothing is kept. */
void descriptor_tables_search_process(pid_t pid, uint64_t key, struct openings *openings);
/* Returns false if the descriptor is closed. */
bool opening_read(pid_t pid, int fd, struct opening *opening);
void descriptor_tables_forget(struct wait_finder *finder, pid_t pid);
