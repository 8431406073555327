/* Peaks of memory that fall between two samples: what the job is known to have reached, and what it may have. */
#pragma once

#include "model/records.h"
#include "sensors/job/cgroup_peak.h"
#include "sensors/job/process_peak.h"

/* These kernel counters cover more than single processes. One set serves all of a node's ranks. */
struct peak_sources {
    bool is_open;
    struct cgroup_peak cgroup;
    struct source vmstat;
    double huge_faults; /* This is the machine's count at the last reading. */
    double kept_huge;   /* The job has grown by so many bytes of huge pages since then. */
    /* These are the bytes of the other huge pages in that reading, and its time. */
    double spare_huge, spare_huge_at;
};

/* This describes the end of an interval. */
struct peak_sample {
    double now, bytes;
    double unseen_processes; /* At most so many began and ended in the interval. */
    double job_faults;       /* These are the whole node's since the start, or NAN for one rank of several. */
    bool begins_attachment;
};

/* Processes that have ended may have made this peak. */
struct possible_peak {
    double bytes;
    double without_them;
    double without_their_starts; /* This leaves out the faults that starting a process takes. */
    double bytes_a_second;       /* They took memory at this rate. */
};

struct brief_peaks {
    double start_bytes; /* An attached job held this much when the recording began. */
    double last_time, last_bytes;
    double largest_sampled, largest_process;
    double reached;
    double possible_of_living;
    struct possible_peak of_one, of_several;
    /*
     * These count the samples that fell while short-lived processes were at work, and sum the rates in their intervals.
     */
    double catches, caught_bytes_a_second;
};

void peak_sources_open(struct peak_sources *sources, const struct sensing *sensing, double job_bytes,
                       double job_faults);
void peak_sources_close(struct peak_sources *sources);

void brief_peaks_add(struct brief_peaks *peaks, const struct memory_interval *interval, struct peak_sample sample,
                     struct peak_sources *sources);
/* `largest_mark` is the largest high-water mark of any process, ended or not, or INFINITY if that is not known. */
struct brief_peak brief_peaks_conclude(const struct brief_peaks *peaks, double largest_mark);
