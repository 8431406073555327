/* Names a process that is not the job's, for a finding of contention. Its arguments are never read. */
#pragma once

#include "base/process.h"
#include "sensors/sensor.h"

#define UNKNOWN_USER ((uid_t) - 1)

struct neighbour {
    char program[PROCESS_NAME_SIZE];
    pid_t pid;
    uid_t user;
};

/* Returns false if the process is gone or hidden. */
bool neighbour_read(pid_t pid, struct neighbour *neighbour);
/* Returns a new record with the neighbour's names, for the caller to add what it took. */
struct neighbour_record *neighbour_put(struct sensing *sensing, const char *id, const struct neighbour *neighbour);
