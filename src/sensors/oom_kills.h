/* The kernel counts a cgroup's OOM kills, but does not tell an ordinary user whom it killed. So each kill is recorded
 * with what the job's processes did at that time, from which the analysis tells the job's kills from a neighbour's. */
#pragma once

#include "sensors/sensor.h"

/* These show how the cgroup's limit is used. Each is NAN where there is no limit. */
struct limit_use {
    double process_bytes;
    double file_bytes; /* These belong to files in memory, as in /dev/shm, that no process maps. */
    double free_bytes;
};

struct oom_watch {
    double kills;             /* This is the cgroup's count at the last reading. */
    struct job_ends previous; /* These two are from the last reading. */
    struct limit_use previous_use;
    int records;
    /* These are the latest kills. Their record grows until the victims have had time to end. */
    struct {
        double kills, time, until, room_bytes, largest_survivor_bytes;
        double lost_file_bytes; /* It is NAN unless the job had the cgroup to itself. */
        struct job_ends before;
    } latest;
};

void oom_watch_update(struct oom_watch *watch, struct sensing *sensing, double kills, struct limit_use use);
