/*
 * Bounds on the job's peak memory, from the high-water mark of its cgroup.  A cgroup also holds page cache and perhaps
 * other processes. So the job's part of the mark is what is left after the rest, which is known at each sample. The
 * mark is only read, never reset.
 */
#pragma once

#include "sensors/sensor.h"
#include "sensors/source.h"

struct cgroup_peak {
    struct source mark_file, usage_file, stat_file;
    const char *faults_key;
    double mark, rest, read_at; /* These are from the last reading. `rest` is the usage that was not the job's. */
    double faults_at_start, job_faults_at_start;
    double job_faults_checked;
    bool holds_job;
};

struct cgroup_evidence {
    /* The job can have had at most this since the last reading. It is INFINITY if that is not known. */
    double ceiling;
    bool is_reached; /* The mark rose and the rest stayed as it was, so something did have that much. */
};

void cgroup_peak_open(struct cgroup_peak *peak, const struct sensing *sensing, double job_bytes, double job_faults);
struct cgroup_evidence cgroup_peak_read(struct cgroup_peak *peak, double job_bytes, double now);
/* Returns whether the cgroup has counted the job's page faults. It has not if the work has moved to another. */
bool cgroup_peak_holds_job(struct cgroup_peak *peak, double job_faults);
void cgroup_peak_close(struct cgroup_peak *peak);
