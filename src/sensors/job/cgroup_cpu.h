/* CPU time that the job's cgroup has counted, and that none of its processes accounts for.
 *
 * The kernel discards the counters of a child that ends under SA_NOCLDWAIT, but the cgroup keeps its time. The cgroup
 * is read twice in a run, and never in a sample. */
#pragma once

#include "sensors/sensor.h"
#include "sensors/source.h"

/* These totals cover the processes of the cgroup that are not the job's. */
struct cgroup_others {
    double cpu_seconds;
    /* These leave out jobmeter's own processes. One that starts another has page faults. */
    uint64_t pid_sum, faults;
};

/* A zeroed struct is closed. */
struct cgroup_cpu {
    char *folder;
    struct source usage_file;
    int version;
    double seconds_at_start;
    struct cgroup_others others_at_start;
};

/* It stays closed where the cgroup cannot speak for the job. */
void cgroup_cpu_open(struct cgroup_cpu *cpu, const struct sensing *sensing);
/* Returns the cgroup's CPU time since it was opened, less that of its other processes. This is at most what the job has
 * used. It is NAN if some of it may belong to a process that cannot be asked. */
double cgroup_cpu_of_job(struct cgroup_cpu *cpu, const struct job *job);
void cgroup_cpu_close(struct cgroup_cpu *cpu);
