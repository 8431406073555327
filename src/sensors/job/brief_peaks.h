/* Peaks of memory that fall between two samples: what the job is known to have reached, and what it may have. */
#pragma once

#include "sensors/job/cgroup_peak.h"
#include "sensors/job/process_peak.h"

#include <jansson.h>

/* What the kernel knows beyond single processes. One serves all of a node's ranks. */
struct peak_sources {
    bool is_open;
    struct cgroup_peak cgroup;
    struct source vmstat;
    double huge_faults;               /* The machine's count, as last read. */
    double kept_huge;                 /* Bytes by which the job has grown in huge pages since. */
    double spare_huge, spare_huge_at; /* Bytes of the other huge pages in that reading, and its time. */
};

/* The end of an interval. */
struct peak_sample {
    double now, bytes;
    double unseen_processes; /* At most so many began and ended in the interval. */
    double job_faults;       /* Of the whole node, since the start. NAN for one rank of several. */
};

/* A peak that processes which have ended may have made. */
struct possible_peak {
    double bytes;
    double without_them;
    double without_their_starts; /* Less the faults that starting a process takes. */
    double bytes_a_second;       /* At which they took memory. */
};

struct brief_peaks {
    double last_time, last_bytes;
    double largest_sampled, largest_process;
    double reached;
    double possible_of_living;
    struct possible_peak of_one, of_several;
    /* The samples that fell while short-lived processes were at work, and the sum of the rates in their intervals. */
    double catches, caught_bytes_a_second;
};

void peak_sources_open(struct peak_sources *sources, const struct sensing *sensing, double job_bytes,
                       double job_faults);
void peak_sources_close(struct peak_sources *sources);

void brief_peaks_add(struct brief_peaks *peaks, const struct memory_interval *interval, struct peak_sample sample,
                     struct peak_sources *sources);
/* `largest_mark` is the largest high-water mark of any process, ended or not; INFINITY if that is not known. */
void brief_peaks_put(const struct brief_peaks *peaks, double largest_mark, json_t *object);
